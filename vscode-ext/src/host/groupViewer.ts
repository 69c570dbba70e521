// Opens the grid of one expression across the work-group.
import * as vscode from "vscode";

import type { GroupQuestions } from "../common/messages";
import { showPanel, type Surroundings } from "./panel";
import { goToWorkItem } from "./workItems";

function textAtCursor(): string | undefined {
  if (!vscode.window.activeTextEditor) return undefined;
  const { document, selection } = vscode.window.activeTextEditor;
  const range = selection.isEmpty ? document.getWordRangeAtPosition(selection.active) : selection;
  return range && document.getText(range).replace(/\s+/g, " ");
}

export async function viewAcrossGroup(around: Surroundings, given: unknown): Promise<void> {
  const { variable } = (given ?? {}) as { variable?: { evaluateName?: string; name: string } };
  const prompt = "An expression of OpenCL C, to work out in each work-item of the group";
  const expression =
    variable?.evaluateName ?? variable?.name ?? (await vscode.window.showInputBox({ prompt, value: textAtCursor() }));
  if (!expression?.trim()) return;
  const tab = { view: "group", subject: expression, title: `${expression} across the group` } as const;
  showPanel<GroupQuestions>(around, tab, (debuggee) => ({
    subject: () => Promise.resolve(expression),
    print: (typed) => debuggee.cl("print", typed),
    goTo: (id) => goToWorkItem(debuggee, id),
  }));
}
