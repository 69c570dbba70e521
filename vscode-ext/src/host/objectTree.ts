// The tree of the program's OpenCL objects, read a page at a time.
import * as path from "node:path";
import * as vscode from "vscode";

import type { Frame, ObjectRow } from "../common/protocol";
import { reason } from "../common/messages";
import type { Debuggee, Debuggees } from "./debuggees";
import { locationOf } from "./findings";

/** The lists of `cl info`, with their icons. */
const LISTS = {
  buffers: "symbol-array",
  images: "file-media",
  kernels: "symbol-method",
  programs: "file-code",
  queues: "list-ordered",
  events: "symbol-event",
  samplers: "filter",
  contexts: "package",
  devices: "chip",
};
const PAGE = 100;
const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

export class Row extends vscode.TreeItem {
  children?: () => Promise<Row[]>;
  /** A memory object, as the buffer viewer takes it. */
  object?: string;
  place?: Frame;

  constructor(label: string, description = "", more: Partial<Row> = {}) {
    super(label, more.children && Collapsed);
    Object.assign(this, { description, tooltip: `${label} ${description}` }, more);
    this.contextValue = [more.object && "memory", more.place?.file && "placed"].filter(Boolean).join(" ");
    if (more.object && !more.children) this.command = { title: "View", command: "clgdb.viewBuffer", arguments: [more] };
  }
}

export async function listObjects(debuggee: Debuggee, list: string, from: number, count: number) {
  if (list !== "queues") return debuggee.cl("info LIST", `${list} ${from}..${from + count}`);
  const { queues } = await debuggee.cl("info queues");
  return { total: queues.length, objects: queues.slice(from, from + count) };
}

export function summaryOf({ parameter, summary }: ObjectRow): string {
  return parameter ? `${parameter} · ${summary}` : summary;
}

function memoryObject(id: string | null): string | undefined {
  return id?.match(/^(buffer|image|svm)#\d+$/)?.[0];
}

async function factRows(debuggee: Debuggee, id: string): Promise<Row[]> {
  const facts = await debuggee.cl("info OBJECT", id);
  const { created_by: place, last_writer: writer } = facts;
  const known = Object.entries({
    "last given as": facts.parameter,
    "last writer": writer && (writer.kernel ? `kernel ${writer.kernel}` : writer.call),
    flags: facts.flags,
    options: facts.program?.options,
    references: facts.references?.toString(),
  });
  const command = { title: "Go There", command: "clgdb.showCreation", arguments: [{ place }] };
  const object = memoryObject(id);
  return [
    ...(object ? [new Row("View contents", "", { object, iconPath: new vscode.ThemeIcon("table") })] : []),
    ...(facts.arguments ?? []).map(
      (it) => new Row(it.name ?? `argument ${it.index}`, `= ${it.value ?? "not set"}`, { object: memoryObject(it.object) }),
    ),
    ...known.flatMap(([label, text]) => (text ? [new Row(label, text)] : [])),
    ...(place?.file ? [new Row("created at", `${path.basename(place.file)}:${place.line}`, { command })] : []),
  ];
}

async function objectRows(debuggee: Debuggee, list: string, from: number): Promise<Row[]> {
  const { total, objects } = await listObjects(debuggee, list, from, PAGE);
  const row = (listed: ObjectRow) => {
    const { id, created_by: place } = listed;
    const children = () => factRows(debuggee, id);
    return new Row(id, summaryOf(listed), { id, object: memoryObject(id), place: place ?? undefined, children });
  };
  const rest = new Row(`${total - from - PAGE} more`, "", { children: () => objectRows(debuggee, list, from + PAGE) });
  return [...objects.map(row), ...(from + PAGE < total ? [rest] : [])];
}

export async function objectListRows(debuggee: Debuggee): Promise<Row[]> {
  const rows = Object.entries(LISTS).map(async ([list, icon]) => {
    const { total } = await listObjects(debuggee, list, 0, 0);
    const more = {
      id: list,
      iconPath: new vscode.ThemeIcon(icon),
      collapsibleState: list === "buffers" || list === "images" ? Expanded : Collapsed,
      children: () => objectRows(debuggee, list, 0),
    };
    return total > 0 ? [new Row(list.charAt(0).toUpperCase() + list.slice(1), String(total), more)] : [];
  });
  const filled = (await Promise.all(rows)).flat();
  return filled.length > 0 ? filled : [new Row("The program has no OpenCL objects yet.")];
}

/** A tree that is read at each stop. */
export class StopTree implements vscode.TreeDataProvider<Row> {
  readonly onDidChangeTreeData: vscode.Event<void>;

  constructor(private readonly debuggees: Debuggees, private readonly topRows: (debuggee: Debuggee) => Promise<Row[]>) {
    this.onDidChangeTreeData = debuggees.onDidChange;
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  async getChildren(row?: Row): Promise<Row[]> {
    const debuggee = this.debuggees.active;
    if (debuggee?.state.phase !== "stopped") return row ? [] : [new Row("The program is running.")];
    return (row?.children?.() ?? this.topRows(debuggee)).catch((why) => [new Row(reason(why))]);
  }
}

export async function showCreation({ place }: { place?: Frame }): Promise<void> {
  const location = locationOf(place);
  if (location) await vscode.window.showTextDocument(location.uri, { selection: location.range });
}
