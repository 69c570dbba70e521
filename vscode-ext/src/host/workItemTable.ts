// Where each work-item of the group stands, in a few rows. A click on a row goes there.
import * as path from "node:path";
import * as vscode from "vscode";

import { alikeRuns } from "../common/lines";
import type { WorkItem } from "../common/protocol";
import { idText } from "../common/values";
import type { Debuggees } from "./debuggees";

const ICONS = { "not-started": "circle-large", running: "target", waiting: "watch", "at-barrier": "debug-pause", finished: "check" };

interface Row {
  items: WorkItem[];
  isFocus: boolean;
}

export class WorkItemTable implements vscode.TreeDataProvider<Row> {
  readonly onDidChangeTreeData: vscode.Event<void>;

  constructor(private readonly debuggees: Debuggees) {
    this.onDidChangeTreeData = debuggees.onDidChange;
  }

  getTreeItem({ items, isFocus }: Row): vscode.TreeItem {
    const [first, last] = [items[0], items.at(-1)];
    if (!first || !last) return {};
    const [from, to] = [first, last].map((item) => idText(item.global_id, item));
    const state = isFocus ? "in focus" : first.state.replaceAll("-", " ");
    const place = `${path.basename(first.location.file)}:${first.location.line}`;
    const isMany = items.length > 1;
    return {
      label: isMany ? `${from} to ${to}` : from,
      description: `${isMany ? `${items.length} ` : ""}${state} · ${place}`,
      iconPath: new vscode.ThemeIcon(isFocus ? "target" : ICONS[first.state]),
      collapsibleState: isMany ? vscode.TreeItemCollapsibleState.Collapsed : undefined,
      command: isMany || isFocus ? undefined : { title: "Go There", command: "clgdb.pickWorkItem", arguments: [{ workItem: first.global_id }] },
    };
  }

  async getChildren(row?: Row): Promise<Row[]> {
    if (row) return row.items.map((item) => ({ items: [item], isFocus: false }));
    const { active } = this.debuggees;
    const group = active?.focus && (await active.cl("items").catch(() => undefined));
    return group ? alikeRuns(group).map((items) => ({ items, isFocus: items[0]?.global_id.join() === group.focus.join() })) : [];
  }
}
