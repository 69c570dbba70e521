// The debug type, and starting a session from a kernel's lens.
import * as path from "node:path";
import * as vscode from "vscode";

import type { PausedOutside } from "../common/protocol";
import { words } from "../common/words";
import { processesUnderClgdb } from "./candidates";
import type { Choices } from "./choices";
import { installedProgram, tellItIsMissing } from "./installation";
import type { KernelChecks } from "./kernelChecks";

type Configuration = vscode.DebugConfiguration;
type Folder = vscode.WorkspaceFolder | undefined;

/** What the language server's lens passes. */
export interface Lens {
  kernel: string;
  uri: string;
  /** Its `args` are null if the run had some, and did not keep them. */
  lastRun: { program: string; args: string[] | null; cwd: string } | null;
}

const BARE: Configuration = { type: "clgdb", request: "launch", name: "Debug OpenCL" };
const OPEN_FILE = "${file}";

const runsOpenFile = ({ program, args }: Configuration) => [program, args].flat().includes(OPEN_FILE);

/** The open script, or else the chosen program. */
async function unconfigured(choices: Choices, folder: Folder): Promise<Configuration | undefined> {
  const file = vscode.window.activeTextEditor?.document.fileName;
  const program = file?.endsWith(".py") ? file : await choices.program(folder);
  return program ? { ...BARE, program } : undefined;
}

/** A configuration that runs the open file cannot mean a kernel, so it gets the script that uses that. */
async function withScript(given: Configuration, choices: Choices, folder: Folder): Promise<Configuration | undefined> {
  const script = await choices.program(folder, { scriptsOnly: true });
  const replace = (word: unknown) => (word === OPEN_FILE ? script : word);
  return script ? { ...given, program: replace(given.program), args: (given.args as unknown[] | undefined)?.map(replace) } : undefined;
}

async function askForProcess(given: Configuration): Promise<Configuration | undefined> {
  const choices = (await processesUnderClgdb()).map(({ pid, command }) => ({ label: command, description: `${pid}`, pid }));
  if (choices.length === 0) throw new Error('No process is running under "clgdb run". For any other, give its "pid".');
  const chosen = await vscode.window.showQuickPick(choices, { title: "The process to attach to", matchOnDescription: true });
  return chosen && { ...given, pid: chosen.pid };
}

async function completed(given: Configuration, choices: Choices, folder: Folder): Promise<Configuration | undefined> {
  // Without a launch.json, F5 gives an empty configuration.
  if (!given.request) return unconfigured(choices, folder).then((chosen) => chosen && { ...given, ...chosen });
  const isInKernel = vscode.window.activeTextEditor?.document.languageId === "opencl";
  if (isInKernel && runsOpenFile(given)) return withScript(given, choices, folder);
  const lacksTarget = given.request === "attach" && ["pid", "coreFile", "gdbServer"].every((field) => !(field in given));
  return lacksTarget ? askForProcess(given) : given;
}

function withCommand(configuration: Configuration, command: string): Configuration {
  return { ...configuration, initCommands: [...((configuration.initCommands ?? []) as string[]), command] };
}

/** A breakpoint that never stops keeps the kernel on the engine, where a pause enters it. */
async function offerPausableRun(session: vscode.DebugSession, { kernel }: PausedOutside): Promise<void> {
  if (session.configuration.request !== "launch" || !/^\w+$/.test(kernel)) return;
  const message = `Kernel ${kernel} is running on the device, where it cannot be paused. On clgdb's engine, Pause stops inside it.`;
  if (!(await vscode.window.showWarningMessage(message, "Run Again on the Engine"))) return;
  if (vscode.debug.activeDebugSession === session) {
    await new Promise<void>((resolve) => {
      const listener = vscode.debug.onDidTerminateDebugSession((ended) => ended === session && resolve(void listener.dispose()));
      void vscode.debug.stopDebugging(session);
    });
  }
  await vscode.debug.startDebugging(session.workspaceFolder, withCommand(session.configuration, `cl break kernel ${kernel} if 0`));
}

export function registerDebugType(choices: Choices, checks: KernelChecks): vscode.Disposable[] {
  const adapter = () => new vscode.DebugAdapterExecutable(installedProgram() ?? "clgdb", ["dap"]);
  const provider: vscode.DebugConfigurationProvider = {
    async resolveDebugConfiguration(folder, given) {
      if (!installedProgram()) return void tellItIsMissing();
      const configuration = await completed(given, choices, folder);
      // The table of work-items has the rest of the group.
      return configuration && checks.addTo({ cwd: folder?.uri.fsPath, workItemThreads: "focus", ...configuration });
    },
    async resolveDebugConfigurationWithSubstitutedVariables(folder, given) {
      const python = String(given.program).endsWith(".py") && !given.python ? await choices.python(folder) : "";
      return python === "" ? given : python === undefined ? undefined : { ...given, python };
    },
  };
  return [
    vscode.debug.registerDebugConfigurationProvider("clgdb", provider),
    vscode.debug.registerDebugAdapterDescriptorFactory("clgdb", { createDebugAdapterDescriptor: adapter }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session, event, body }) => {
      if (event === "clgdb/pausedOutside") void offerPausableRun(session, body as PausedOutside);
    }),
  ];
}

async function configurationFor({ lastRun }: Lens, choices: Choices, folder: Folder) {
  const all = vscode.workspace.getConfiguration("launch", folder).get<Configuration[]>("configurations", []);
  // The last run knows which script it was.
  const ours = all.filter((it) => it.type === "clgdb" && it.request === "launch" && !(lastRun?.args && runsOpenFile(it)));
  const nameOf = (program: unknown) => path.basename(String(program));
  const names = lastRun ? [lastRun.program, ...(lastRun.args ?? []).filter((it) => it.endsWith(".py"))].map(nameOf) : [];
  const known = ours.filter(({ program }) => names.includes(nameOf(program)));
  const again = lastRun ? [{ ...BARE, ...lastRun, name: `${names.at(-1)}, which ran last` }] : [];
  const likely: Configuration[] = known.length > 0 ? known : [...again, ...ours];
  if (likely.length < 2) return likely[0] ?? unconfigured(choices, folder);
  const listed = likely.map((configuration) => ({ label: configuration.name, configuration }));
  return (await vscode.window.showQuickPick(listed, { title: "Which program runs this kernel?" }))?.configuration;
}

async function askForArguments(configuration: Configuration): Promise<Configuration | undefined> {
  const line = await vscode.window.showInputBox({
    title: `The arguments of ${path.basename(String(configuration.program))}`,
    prompt: "A run in a terminal keeps its arguments only with --record-arguments.",
  });
  return line === undefined ? undefined : { ...configuration, args: words(line) };
}

export async function debugKernel(lens: Lens, choices: Choices): Promise<void> {
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(lens.uri)) ?? vscode.workspace.workspaceFolders?.[0];
  const chosen = await configurationFor(lens, choices, folder);
  const configuration = chosen?.args === null ? await askForArguments(chosen) : chosen;
  if (configuration) await vscode.debug.startDebugging(folder, withCommand(configuration, `cl break kernel ${lens.kernel}`));
}
