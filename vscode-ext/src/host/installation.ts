// Where clgdb is, and what to do when it is missing.
import * as os from "node:os";
import * as vscode from "vscode";

import { findProgram } from "./search";

const settings = () => vscode.workspace.getConfiguration("clgdb");

export function installedProgram(): string | undefined {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  return findProgram(settings().get("path", ""), { home: os.homedir(), searchPath: process.env.PATH ?? "", folder });
}

export async function tellItIsMissing(): Promise<void> {
  const message =
    `The program "${settings().get("path", "")}" was not found. To get it, run "cargo build --release" in ` +
    "clgdb's source folder. Then put target/release on PATH, or choose the program there.";
  if (!(await vscode.window.showErrorMessage(message, "Choose the Program..."))) return;
  const [chosen] = (await vscode.window.showOpenDialog({ title: "The clgdb program" })) ?? [];
  if (chosen) await settings().update("path", chosen.fsPath, vscode.ConfigurationTarget.Global);
}

export async function runDoctor(): Promise<void> {
  const program = installedProgram();
  if (!program) return tellItIsMissing();
  const execution = new vscode.ProcessExecution(program, ["doctor"]);
  const task = new vscode.Task({ type: "process" }, vscode.TaskScope.Workspace, "doctor", "clgdb", execution);
  await vscode.tasks.executeTask(task);
}
