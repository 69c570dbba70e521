// Puts the extension's parts together.
import * as vscode from "vscode";

import { expressionAt } from "../common/expressions";
import { reason } from "../common/messages";
import type { Id } from "../common/values";
import { viewBuffer } from "./bufferViewer";
import { Choices } from "./choices";
import { Debuggees } from "./debuggees";
import { Findings } from "./findings";
import { viewAcrossGroup } from "./groupViewer";
import { InlineValues } from "./inlineValues";
import { runDoctor } from "./installation";
import { KernelChecks } from "./kernelChecks";
import { LanguageServer } from "./languageServer";
import { launchRows } from "./launches";
import { debugKernel, type Lens, registerDebugType } from "./launching";
import { objectListRows, showCreation, StopTree } from "./objectTree";
import { compareRecordings, provideRunTexts } from "./recordings";
import { reload, reloadOnSave } from "./reloading";
import { pickWorkItem, showWorkItemInStatusBar } from "./workItems";
import { WorkItemTable } from "./workItemTable";

let languageServer: LanguageServer | undefined;

/** A command whose failure is told in clgdb's own words. */
function command<Given extends unknown[]>(name: string, run: (...given: Given) => Promise<unknown>): vscode.Disposable {
  const tell = (why: unknown) => void vscode.window.showErrorMessage(`clgdb: ${reason(why)}`);
  return vscode.commands.registerCommand(`clgdb.${name}`, (...given: Given) => run(...given).catch(tell));
}

function provideEvaluatableExpression(document: vscode.TextDocument, { line, character }: vscode.Position) {
  const found = expressionAt(document.lineAt(line).text, character);
  return found && new vscode.EvaluatableExpression(new vscode.Range(line, found[0], line, found[1]));
}

export function activate({ subscriptions, extensionUri: root, workspaceState }: vscode.ExtensionContext): void {
  const [debuggees, choices] = [new Debuggees(), new Choices(workspaceState)];
  const checks = new KernelChecks(workspaceState, debuggees);
  languageServer = new LanguageServer();
  subscriptions.push(
    debuggees,
    checks,
    new Findings(),
    new InlineValues(debuggees),
    ...registerDebugType(choices, checks),
    ...showWorkItemInStatusBar(debuggees),
    vscode.languages.registerEvaluatableExpressionProvider("opencl", { provideEvaluatableExpression }),
    vscode.window.registerTreeDataProvider("clgdb.objects", new StopTree(debuggees, objectListRows)),
    vscode.window.registerTreeDataProvider("clgdb.workItems", new WorkItemTable(debuggees)),
    vscode.window.registerTreeDataProvider("clgdb.launches", new StopTree(debuggees, launchRows)),
    reloadOnSave(debuggees),
    provideRunTexts(),
    command("reload", async () => reload(debuggees.stopped())),
    command("compareRecordings", (_?: vscode.Uri, selected?: vscode.Uri[]) => compareRecordings(selected)),
    command("viewBuffer", async (given: unknown) => viewBuffer({ root, debuggees }, given)),
    command("viewAcrossGroup", async (given: unknown) => viewAcrossGroup({ root, debuggees }, given)),
    command("pickWorkItem", async (given?: { workItem?: Id }) => pickWorkItem(debuggees.stopped(), given)),
    command("toggleKernelChecks", () => checks.toggle()),
    command("chooseProgram", () => choices.chooseAgain()),
    command("showCreation", showCreation),
    command("debugKernel", (lens: Lens) => debugKernel(lens, choices)),
    command("doctor", runDoctor),
  );
}

export function deactivate(): Promise<void> | undefined {
  return languageServer?.stop();
}
