// The debug type, and starting a session from a kernel's lens.
import * as path from "node:path";
import * as vscode from "vscode";

import { words } from "../common/words";
import { processesUnderClgdb, programsAmong } from "./candidates";
import { installedProgram, tellItIsMissing } from "./installation";

type Configuration = vscode.DebugConfiguration;

/** What the language server's lens passes. */
interface Lens {
  kernel: string;
  uri: string;
  /** Its `args` are null if the run had some, and did not keep them. */
  lastRun: { program: string; args: string[] | null; cwd: string } | null;
}

const BARE: Configuration = { type: "clgdb", request: "launch", name: "Debug OpenCL" };
const MOST_FILES = 20_000;

/** Offers the workspace's programs, first the one named like the open file, and then the last one built. */
async function askForProgram(folder?: vscode.WorkspaceFolder): Promise<Configuration | undefined> {
  const title = "The program to debug";
  const files = await vscode.workspace.findFiles("**/*", "**/{.*,node_modules,CMakeFiles}/**", MOST_FILES);
  const programs = await programsAmong(files.map((file) => file.fsPath));
  const stem = path.parse(vscode.window.activeTextEditor?.document.fileName ?? "").name;
  programs.sort((one, other) => Number(path.basename(other) === stem) - Number(path.basename(one) === stem));
  const choices = programs.map((program) => ({ label: vscode.workspace.asRelativePath(program), program }));
  const other = { label: "Another program...", alwaysShow: true, program: undefined };
  const chosen = choices.length > 0 ? await vscode.window.showQuickPick([...choices, other], { title }) : other;
  const browse = async () => (await vscode.window.showOpenDialog({ title, defaultUri: folder?.uri }))?.[0]?.fsPath;
  const program = chosen && (chosen.program ?? (await browse()));
  return program ? { ...BARE, program } : undefined;
}

async function askForProcess(given: Configuration): Promise<Configuration | undefined> {
  const choices = (await processesUnderClgdb()).map(({ pid, command }) => ({ label: command, description: `${pid}`, pid }));
  if (choices.length === 0) throw new Error('No process is running under "clgdb run". For any other, give its "pid".');
  const chosen = await vscode.window.showQuickPick(choices, { title: "The process to attach to", matchOnDescription: true });
  return chosen && { ...given, pid: chosen.pid };
}

async function completed(given: Configuration, folder?: vscode.WorkspaceFolder): Promise<Configuration | undefined> {
  // Without a launch.json, F5 gives an empty configuration.
  if (!given.request) return askForProgram(folder).then((chosen) => chosen && { ...given, ...chosen });
  const lacksTarget = given.request === "attach" && ["pid", "coreFile", "gdbServer"].every((field) => !(field in given));
  return lacksTarget ? askForProcess(given) : given;
}

async function resolve(folder: vscode.WorkspaceFolder | undefined, given: Configuration) {
  if (!installedProgram()) {
    void tellItIsMissing();
    return undefined;
  }
  const configuration = await completed(given, folder);
  return configuration && { cwd: folder?.uri.fsPath, ...configuration };
}

export function registerDebugType(): vscode.Disposable[] {
  const adapter = () => new vscode.DebugAdapterExecutable(installedProgram() ?? "clgdb", ["dap"]);
  return [
    vscode.debug.registerDebugConfigurationProvider("clgdb", { resolveDebugConfiguration: resolve }),
    vscode.debug.registerDebugAdapterDescriptorFactory("clgdb", { createDebugAdapterDescriptor: adapter }),
  ];
}

async function configurationFor({ lastRun }: Lens, folder?: vscode.WorkspaceFolder) {
  const all = vscode.workspace.getConfiguration("launch", folder).get<Configuration[]>("configurations", []);
  const ours = all.filter(({ type, request }) => type === "clgdb" && request === "launch");
  const nameOf = (program: unknown) => path.basename(String(program));
  const known = ours.filter(({ program }) => lastRun && nameOf(program) === nameOf(lastRun.program));
  const again = lastRun ? [{ ...BARE, ...lastRun, name: `${nameOf(lastRun.program)}, which ran last` }] : [];
  const likely: Configuration[] = known.length > 0 ? known : [...again, ...ours];
  if (likely.length < 2) return likely[0] ?? askForProgram(folder);
  const choices = likely.map((configuration) => ({ label: configuration.name, configuration }));
  return (await vscode.window.showQuickPick(choices, { title: "Which program runs this kernel?" }))?.configuration;
}

async function askForArguments(configuration: Configuration): Promise<Configuration | undefined> {
  const line = await vscode.window.showInputBox({
    title: `The arguments of ${path.basename(String(configuration.program))}`,
    prompt: "A run in a terminal keeps its arguments only with --record-arguments.",
  });
  return line === undefined ? undefined : { ...configuration, args: words(line) };
}

export async function debugKernel(lens: Lens): Promise<void> {
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(lens.uri)) ?? vscode.workspace.workspaceFolders?.[0];
  const chosen = await configurationFor(lens, folder);
  const configuration = chosen?.args === null ? await askForArguments(chosen) : chosen;
  if (!configuration) return;
  const initCommands = [...((configuration.initCommands ?? []) as string[]), `cl break kernel ${lens.kernel}`];
  await vscode.debug.startDebugging(folder, { ...configuration, initCommands });
}
