// Edit and continue: builds a kernel again when its file is saved.
import * as vscode from "vscode";

import { reason } from "../common/messages";
import type { Debuggee, Debuggees } from "./debuggees";

export async function reload(debuggee: Debuggee): Promise<void> {
  const { programs, note } = await debuggee.cl("reload");
  if (programs.length > 0) vscode.window.setStatusBarMessage(`clgdb: built ${programs.join(", ")} again`, 5000);
  if (note) void vscode.window.showWarningMessage(`clgdb: ${note}`);
}

/** A kernel may lie in a file of any kind. A file that is saved while the program runs counts at its next stop. */
export function reloadOnSave(debuggees: Debuggees): vscode.Disposable {
  let waiting: Debuggee | undefined;
  const attempt = () => {
    if (waiting?.state.phase !== "stopped") return;
    reload(waiting).catch((why) => vscode.window.showErrorMessage(`clgdb: ${reason(why)}`));
    waiting = undefined;
  };
  const onSave = () => {
    waiting = vscode.workspace.getConfiguration("clgdb").get("reloadOnSave") ? debuggees.active : undefined;
    attempt();
  };
  return vscode.Disposable.from(vscode.workspace.onDidSaveTextDocument(onSave), debuggees.onDidChange(attempt));
}
