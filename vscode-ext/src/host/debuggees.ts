// The programs that clgdb is debugging: whether each is stopped, and asking it questions.
import * as vscode from "vscode";

import type { Commands, Focus, Requests } from "../common/protocol";
import type { DebuggeeState } from "../common/messages";

interface Message {
  type: string;
  event?: string;
  command?: string;
  success?: boolean;
  arguments?: { context?: string };
  body?: { stackFrames?: { id: number }[] };
}

const RESUMING = ["continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue", "restart"];
/** The editor's own requests at a stop go first, and a quick run of steps reads nothing. */
const SETTLING_MS = 120;

export class Debuggee {
  state: DebuggeeState = { phase: "running" };
  /** The work-item in focus, while the program is stopped in a kernel. */
  focus?: Focus;
  private frameId?: number;
  /** The frames of this stop. The editor may select one of an earlier stop a moment too late. */
  private readonly frames = new Set<number>();
  private isConsoleBusy = false;
  private settling?: NodeJS.Timeout;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  private readonly moved = new vscode.EventEmitter<void>();
  /** Comes at once, for what must not outlast its stop. */
  readonly onDidMove = this.moved.event;
  private readonly started = new vscode.EventEmitter<void>();
  /** Comes for each run of the session, so again after a restart. */
  readonly onDidStart = this.started.event;

  constructor(readonly session: vscode.DebugSession) {}

  /** The same for each run of a program or of a script. */
  get program(): string {
    const { program, replay, args } = this.session.configuration;
    return JSON.stringify([program, replay, /python[\d.]*$/.test(String(program)) && args]);
  }

  async request<Name extends keyof Requests>(name: Name, given: Requests[Name]["arguments"]): Promise<Requests[Name]["reply"]> {
    return (await this.session.customRequest(name, { ...given, frameId: this.frameId })) as Requests[Name]["reply"];
  }

  /** The data of a `cl` command. `words` follow its name, or stand for the part of it that is in capitals. */
  async cl<Name extends keyof Commands>(name: Name, words = ""): Promise<Commands[Name]> {
    const command = `${name.replace(/ [A-Z]+$/, "")} ${words}`;
    return (await this.request("clgdb/command", { command })) as Commands[Name];
  }

  onRequest({ command = "", arguments: given }: Message): void {
    if (command === "evaluate" && given?.context === "repl") this.isConsoleBusy = true;
    // Its stop may come before its response.
    if (RESUMING.includes(command)) this.enter("running");
  }

  onAnswer({ type, event, command = "", success, body }: Message): void {
    if (command === "stackTrace") body?.stackFrames?.forEach(({ id }) => this.frames.add(id));
    else if (event === "process") this.started.fire();
    else if (event === "stopped") this.enter("stopped");
    else if (event === "continued") this.enter("running");
    else if (RESUMING.includes(command) && type === "response" && !success) this.enter("stopped");
    else if (event === "invalidated" || command === "setVariable" || command === "setExpression") this.settle();
    else if (command === "evaluate" && this.isConsoleBusy) {
      this.isConsoleBusy = false;
      this.settle();
    }
  }

  selectFrame(frameId: number): void {
    if (!this.frames.has(frameId) || this.state.phase !== "stopped") return;
    this.frameId = frameId;
    this.settle();
  }

  enter(phase: DebuggeeState["phase"]): void {
    this.state = { phase };
    this.frameId = undefined;
    this.frames.clear();
    this.moved.fire();
    this.settle();
  }

  private settle(): void {
    clearTimeout(this.settling);
    this.settling = setTimeout(() => void this.announce(), SETTLING_MS);
  }

  private async announce(): Promise<void> {
    const { state } = this;
    const focus = state.phase === "stopped" ? await this.request("clgdb/workItem", {}).catch(() => undefined) : undefined;
    if (state !== this.state) return;
    this.focus = focus;
    this.changed.fire();
  }
}

export class Debuggees {
  private readonly all = new Map<string, Debuggee>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly added = new vscode.EventEmitter<Debuggee>();
  readonly onDidAdd = this.added.event;
  private readonly listeners = vscode.Disposable.from(
    vscode.debug.registerDebugAdapterTrackerFactory("clgdb", { createDebugAdapterTracker: (it) => this.track(it) }),
    vscode.debug.onDidChangeActiveDebugSession(() => this.announce()),
    vscode.debug.onDidChangeActiveStackItem((item) => {
      if (item instanceof vscode.DebugStackFrame) this.all.get(item.session.id)?.selectFrame(item.frameId);
    }),
    vscode.debug.onDidTerminateDebugSession(({ id }) => {
      this.all.get(id)?.enter("ended");
      this.all.delete(id);
    }),
  );

  get active(): Debuggee | undefined {
    return this.all.get(vscode.debug.activeDebugSession?.id ?? "");
  }

  stopped(): Debuggee {
    if (this.active?.state.phase !== "stopped") throw new Error("this needs a program that is stopped in the debugger");
    return this.active;
  }

  private track(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const debuggee = new Debuggee(session);
    this.all.set(session.id, debuggee);
    debuggee.onDidChange(() => this.announce());
    this.added.fire(debuggee);
    return {
      onWillReceiveMessage: (message: Message) => debuggee.onRequest(message),
      onDidSendMessage: (message: Message) => debuggee.onAnswer(message),
    };
  }

  private announce(): void {
    const { active } = this;
    const facts = { isDebugging: !!active, isStopped: active?.state.phase === "stopped", isInKernel: !!active?.focus };
    for (const [name, value] of Object.entries(facts)) {
      void vscode.commands.executeCommand("setContext", `clgdb.${name}`, value);
    }
    this.changed.fire();
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
