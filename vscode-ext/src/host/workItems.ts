// The work-item in focus: in the status bar, and choosing another.
import * as vscode from "vscode";

import type { Focus, WorkItem } from "../common/protocol";
import { type Id, idText, parseId } from "../common/values";
import type { Debuggee, Debuggees } from "./debuggees";

type Choice = vscode.QuickPickItem & { id: Id };

export function showWorkItemInStatusBar(debuggees: Debuggees): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem("clgdb.workItem", vscode.StatusBarAlignment.Left);
  item.name = "OpenCL work-item";
  item.command = "clgdb.pickWorkItem";
  const update = () => {
    const focus = debuggees.active?.focus;
    if (!focus) return item.hide();
    const [global, group, local] = [focus.global_id, focus.group_id, focus.local_id].map((id) => idText(id, focus));
    item.text = `$(target) Work-item ${global}`;
    item.tooltip = `${focus.kernel}, launch ${focus.launch}, group ${group}, local id ${local}. Go to another work-item`;
    item.show();
  };
  return [item, debuggees.onDidChange(update)];
}

export async function goToWorkItem(debuggee: Debuggee, id: Id): Promise<void> {
  const { note } = await debuggee.request("clgdb/workItem", { id });
  if (note) void vscode.window.showWarningMessage(note);
}

function choiceOf(item: WorkItem, focus: Focus): Choice {
  const state = item.global_id.join() === focus.global_id.join() ? "in focus" : item.state.replaceAll("-", " ");
  const description = `local id ${idText(item.local_id, item)} · ${state} · line ${item.location.line}`;
  return { id: item.global_id, label: idText(item.global_id, item), description };
}

/** Lists the group, and takes the id of any other work-item of the launch. */
export async function pickWorkItem(debuggee: Debuggee, given?: { workItem?: Id }): Promise<void> {
  if (given?.workItem) return goToWorkItem(debuggee, given.workItem);
  const focus = await debuggee.request("clgdb/workItem", {});
  const group = (await debuggee.cl("items")).items.map((item) => choiceOf(item, focus));
  const last = focus.global_size.map((size, axis) => (focus.global_offset[axis] ?? 0) + size - 1) as Id;
  const picker = vscode.window.createQuickPick<Choice>();
  picker.title = `Go to a work-item of ${focus.kernel}`;
  picker.placeholder = `Choose one of this group, or type any global id up to ${idText(last, focus)}`;
  picker.items = group;
  picker.activeItems = group.filter(({ id }) => id.join() === focus.global_id.join());
  picker.onDidChangeValue((typed) => {
    const id = parseId(typed);
    const same = group.find((choice) => choice.id.join() === id?.join());
    const label = id && idText(id, { dimensions: id.slice(focus.dimensions).some(Boolean) ? 3 : focus.dimensions });
    picker.items = id && label ? [{ id, label, description: same?.description, alwaysShow: true }] : group;
  });
  const chosen = await new Promise<Id | undefined>((resolve) => {
    picker.onDidAccept(() => resolve(parseId(picker.value) ?? picker.selectedItems[0]?.id));
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  });
  picker.dispose();
  if (chosen) await goToWorkItem(debuggee, chosen);
}
