// The debug type, and starting a session from a kernel's lens.
import * as vscode from "vscode";

import { installedProgram, tellItIsMissing } from "./installation";

type Configuration = vscode.DebugConfiguration;

/** What the language server's lens passes. */
interface Lens {
  kernel: string;
  uri: string;
  lastRun: { program: string; args: string[]; cwd: string } | null;
}

const BARE: Configuration = { type: "clgdb", request: "launch", name: "Debug OpenCL" };

async function askForProgram(folder?: vscode.WorkspaceFolder): Promise<Configuration | undefined> {
  const [file] = (await vscode.window.showOpenDialog({ title: "The program to debug", defaultUri: folder?.uri })) ?? [];
  return file && { ...BARE, program: file.fsPath };
}

async function resolve(folder: vscode.WorkspaceFolder | undefined, given: Configuration) {
  if (!installedProgram()) {
    void tellItIsMissing();
    return undefined;
  }
  // Without a launch.json, F5 gives an empty configuration.
  const configuration = given.request ? given : await askForProgram(folder);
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
  if (ours.length > 1) {
    const choices = ours.map((configuration) => ({ label: configuration.name, configuration }));
    return (await vscode.window.showQuickPick(choices, { title: "Which program runs this kernel?" }))?.configuration;
  }
  return ours[0] ?? (lastRun ? { ...BARE, ...lastRun } : askForProgram(folder));
}

export async function debugKernel(lens: Lens): Promise<void> {
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.parse(lens.uri)) ?? vscode.workspace.workspaceFolders?.[0];
  const configuration = await configurationFor(lens, folder);
  if (!configuration) return;
  const initCommands = [...((configuration.initCommands ?? []) as string[]), `cl break kernel ${lens.kernel}`];
  await vscode.debug.startDebugging(folder, { ...configuration, initCommands });
}
