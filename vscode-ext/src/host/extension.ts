// Puts the extension's parts together.
import * as vscode from "vscode";

import { reason } from "../common/messages";
import { viewBuffer } from "./bufferViewer";
import { Debuggees } from "./debuggees";
import { Findings } from "./findings";
import { viewAcrossGroup } from "./groupViewer";
import { runDoctor } from "./installation";
import { LanguageServer } from "./languageServer";
import { debugKernel, registerDebugType } from "./launching";
import { ObjectTree, showCreation } from "./objectTree";
import { pickWorkItem, showWorkItemInStatusBar } from "./workItems";

let languageServer: LanguageServer | undefined;

/** A command whose failure is told in clgdb's own words. */
function command<Given>(name: string, run: (given: Given) => Promise<unknown>): vscode.Disposable {
  const tell = (why: unknown) => void vscode.window.showErrorMessage(`clgdb: ${reason(why)}`);
  return vscode.commands.registerCommand(`clgdb.${name}`, (given: Given) => run(given).catch(tell));
}

export function activate({ subscriptions, extensionUri }: vscode.ExtensionContext): void {
  const [debuggees, findings] = [new Debuggees(), new Findings()];
  languageServer = new LanguageServer();
  subscriptions.push(
    debuggees,
    findings,
    ...registerDebugType(),
    ...showWorkItemInStatusBar(debuggees),
    vscode.window.registerTreeDataProvider("clgdb.objects", new ObjectTree(debuggees)),
    command("viewBuffer", async (given: unknown) => viewBuffer(extensionUri, debuggees.stopped(), given)),
    command("viewAcrossGroup", async (given: unknown) => viewAcrossGroup(extensionUri, debuggees.stopped(), given)),
    command("pickWorkItem", async () => pickWorkItem(debuggees.stopped())),
    command("showCreation", showCreation),
    command("debugKernel", debugKernel),
    command("doctor", runDoctor),
  );
}

export function deactivate(): Promise<void> | undefined {
  return languageServer?.stop();
}
