// Shows two recordings side by side, at their first difference.
import { execFile } from "node:child_process";
import * as path from "node:path";
import * as vscode from "vscode";

import { runText } from "../common/past";
import type { RunDifference } from "../common/protocol";
import { installedProgram, tellItIsMissing } from "./installation";

const SCHEME = "clgdb-run";

/** Each document's text is its address's query. */
export function provideRunTexts(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent: ({ query }) => query });
}

async function choose(title: string): Promise<vscode.Uri | undefined> {
  return (await vscode.window.showOpenDialog({ title, filters: { "Recordings and captures": ["clrec", "clcap"] } }))?.[0];
}

function differenceOf(program: string, runs: string[]): Promise<RunDifference> {
  return new Promise((resolve, reject) => {
    // The status is 1 for runs that differ.
    execFile(program, ["diff", "--json", "--", ...runs], { maxBuffer: 1 << 28 }, (failure, text, errors) => {
      if (text) resolve(JSON.parse(text) as RunDifference);
      else reject(new Error(errors.replace(/^clgdb: error: /, "") || failure?.message));
    });
  });
}

/** `selected` are the Explorer's. */
export async function compareRecordings(selected: vscode.Uri[] = []): Promise<void> {
  const program = installedProgram();
  if (!program) return tellItIsMissing();
  const one = selected[0] ?? (await choose("The first run"));
  const other = one && (selected[1] ?? (await choose("The run to compare it with")));
  if (!one || !other) return;
  const busy = { location: vscode.ProgressLocation.Notification, title: "clgdb: comparing the runs" };
  const found = await vscode.window.withProgress(busy, () => differenceOf(program, [one.fsPath, other.fsPath]));
  const names = [one, other].map(({ fsPath }) => path.basename(fsPath.endsWith(".clrec") ? path.dirname(fsPath) : fsPath));
  const sides = ([0, 1] as const).map((side) => vscode.Uri.from({ scheme: SCHEME, path: `/${names[side]}`, query: runText(found, side) }));
  await vscode.commands.executeCommand("vscode.diff", ...sides, `A: ${names[0]} ↔ B: ${names[1]}`);
}
