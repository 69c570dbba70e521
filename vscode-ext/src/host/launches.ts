// The list of earlier launches, and "Who wrote this?".
import * as vscode from "vscode";

import { originRows } from "../common/past";
import type { PastCommand, PastObject } from "../common/protocol";
import type { Debuggee } from "./debuggees";
import { locationOf } from "./findings";
import { Row } from "./objectTree";

const MOST_LISTED = 200;

function objectRows(number: number, { id, parameter, has_changed: hasChanged }: PastObject): Row[] {
  const name = parameter ?? id;
  const before = new Row(hasChanged === false ? name : `${name} before`, hasChanged === false ? `${id}, unchanged` : id, { object: `${name}@${number}` });
  return hasChanged ? [before, new Row(`${name} after`, id, { object: `${name}@${number}+` })] : [before];
}

function launchRow({ number, title, caller, objects, missing }: PastCommand): Row {
  const changed = objects.filter((it) => it.has_changed).map((it) => it.parameter ?? it.id);
  const rows = missing ? [new Row(`Not kept: ${missing}`)] : objects.flatMap((it) => objectRows(number, it));
  const more = { id: `launch ${number}`, place: caller ?? undefined, children: () => Promise.resolve(rows) };
  return new Row(`${number}: ${title}`, changed.length > 0 ? `changed ${changed.join(", ")}` : "", more);
}

export async function launchRows(debuggee: Debuggee): Promise<Row[]> {
  const { launches, notes } = await debuggee.cl("launches", String(MOST_LISTED));
  const rows = [...launches.reverse().map(launchRow), ...notes.map((note) => new Row(`Note: ${note}`))];
  return rows.length > 0 ? rows : [new Row("No launch so far.")];
}

/** Shows where `element` came from, and follows the user from there to earlier elements. */
export async function showOrigin(debuggee: Debuggee, element: string): Promise<void> {
  const busy = { location: vscode.ProgressLocation.Window, title: "clgdb: running the launch again" };
  const origin = await vscode.window.withProgress(busy, () => debuggee.cl("why", element));
  if (element.endsWith(" go")) return;
  const title = `Who wrote ${origin.element}${origin.value === null ? "" : ` = ${origin.value}`}?`;
  const chosen = await vscode.window.showQuickPick(originRows(origin, element), { title });
  if (chosen?.ask) return showOrigin(debuggee, chosen.ask);
  const { file, line } = chosen?.line?.location ?? {};
  const location = locationOf(file ? { file, line } : origin.command?.caller);
  if (chosen && location) await vscode.window.showTextDocument(location.uri, { selection: location.range, viewColumn: vscode.ViewColumn.One });
}
