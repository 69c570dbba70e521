// The switch for kernel checks, in the status bar. It holds for this session and the later ones.
import * as vscode from "vscode";

import { hasKernelChecks, withKernelChecks } from "../common/checks";
import type { Debuggee, Debuggees } from "./debuggees";

const KEY = "checksKernels";

function checksOf({ check, replay, settings }: vscode.DebugConfiguration) {
  return (check ?? (settings as { check?: unknown } | undefined)?.check ?? (replay ? "all" : undefined)) as string | undefined;
}

export class KernelChecks {
  private readonly item = vscode.window.createStatusBarItem("clgdb.kernelChecks", vscode.StatusBarAlignment.Left);
  /** Where the user has used the switch during a session. */
  private readonly switched = new WeakMap<Debuggee, boolean>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly memory: vscode.Memento, private readonly debuggees: Debuggees) {
    Object.assign(this.item, { name: "OpenCL kernel checks", command: "clgdb.toggleKernelChecks" });
    this.listeners = vscode.Disposable.from(
      this.item,
      debuggees.onDidChange(() => this.show()),
      debuggees.onDidAdd((debuggee) => debuggee.onDidStart(() => this.apply(debuggee))),
    );
    this.show();
  }

  private get areOn(): boolean {
    const { active } = this.debuggees;
    if (!active) return this.memory.get(KEY, false);
    return this.switched.get(active) ?? hasKernelChecks(checksOf(active.session.configuration));
  }

  addTo(configuration: vscode.DebugConfiguration): vscode.DebugConfiguration {
    const isWanted = this.memory.get(KEY, false) && configuration.request === "launch";
    return isWanted ? { ...configuration, check: withKernelChecks(checksOf(configuration)) } : configuration;
  }

  async toggle(): Promise<void> {
    const [wanted, { active }] = [!this.areOn, this.debuggees];
    if (active) await this.apply(active, wanted);
    await this.memory.update(KEY, wanted);
    this.show();
  }

  /** The console takes a `cl` command even while the program runs. */
  private async apply(debuggee: Debuggee, wanted = this.switched.get(debuggee)): Promise<void> {
    if (wanted === undefined) return;
    const checks = wanted ? withKernelChecks(checksOf(debuggee.session.configuration)) : "no-kernel";
    await debuggee.session.customRequest("evaluate", { expression: `cl set check ${checks}`, context: "repl" });
    this.switched.set(debuggee, wanted);
  }

  private show(): void {
    const { areOn, item } = this;
    item.text = `$(${areOn ? "pass-filled" : "circle-large"}) Kernel checks ${areOn ? "on" : "off"}`;
    item.tooltip = `Turn ${areOn ? "off" : "on"} clgdb's checks for overruns, races and other faults in kernels, from the next launch on`;
    item.show();
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
