// Opens the buffer viewer on an object, and reads for it.
import * as vscode from "vscode";

import type { BufferQuestions, Slice } from "../common/messages";
import type { Debuggee } from "./debuggees";
import { showOrigin } from "./launches";
import { listObjects, summaryOf } from "./objectTree";
import { showPanel, type Surroundings } from "./panel";

/** A row of the tree of objects, or of the Variables view. */
interface Chosen {
  object?: string;
  variable?: { clgdbObject?: string };
}

const OTHER = "Another expression...";
const FORMATS = { NumPy: ["npy"], Text: ["csv"], Picture: ["png"], Bytes: ["bin"] };
const MOST_LISTED = 1000;
const OWN_NAME = /^[a-z]+#\d+$/;

async function pick(debuggee: Debuggee): Promise<string | undefined> {
  const lists = await Promise.all(["buffers", "images"].map((list) => listObjects(debuggee, list, 0, MOST_LISTED)));
  const choices = lists.flatMap(({ objects }) => objects.map((row) => ({ label: row.id, description: summaryOf(row) })));
  const options = { title: "View Buffer", matchOnDescription: true };
  const chosen = await vscode.window.showQuickPick([...choices, { label: OTHER, alwaysShow: true }], options);
  if (chosen?.label !== OTHER) return chosen?.label;
  const typed = await vscode.window.showInputBox({ prompt: "A cl_mem, a kernel's pointer, an array, or KERNEL.ARG" });
  return typed && (/\s/.test(typed.trim()) ? `(${typed})` : typed.trim());
}

/** An expression goes out of scope, so the view keeps to the object's own name where that means the same. */
async function lastingName(debuggee: Debuggee, expression: string): Promise<{ object: string; count: number }> {
  const head = (object: string) => debuggee.request("clgdb/elements", { object, start: 0, count: 0 });
  const { object, type, count } = await head(expression);
  if (count === null) throw new Error(`the length of ${expression} is not known; "cl read" takes a range`);
  return { object: OWN_NAME.test(object) && (await head(object)).type === type ? object : expression, count };
}

async function subjectOf(debuggee: Debuggee, expression: string, object: string, count: number) {
  const facts = OWN_NAME.test(object) ? await debuggee.cl("info OBJECT", object) : undefined;
  const alias = (expression === object ? facts?.parameter : expression)?.replace(/^\((.*)\)$/, "$1");
  // A buffer with an element for each work-item is most likely laid out like them.
  const [width = 0, height = 0, depth = 0] = debuggee.focus?.global_size ?? [];
  const likeLaunch = height > 1 && width * height * depth === count ? width : undefined;
  const title = alias ? `${alias} (${object})` : object.replace(/^\((.*)\)$/, "$1");
  return { title, rowLength: facts?.image?.extent[0] ?? likeLaunch, isImage: !!facts?.image };
}

export async function viewBuffer(around: Surroundings, given: unknown): Promise<void> {
  const [chosen, first] = [given as Chosen | undefined, around.debuggees.stopped()];
  const expression = chosen?.object ?? chosen?.variable?.clgdbObject ?? (await pick(first));
  if (!expression) return;
  const { object, count: total } = await lastingName(first, expression);
  const { title } = await subjectOf(first, expression, object, total);
  const words = ({ type, start, count }: Slice) => `${object}${type && ` as ${type}`} ${start}..${start + count}`;
  showPanel<BufferQuestions>(around, { view: "buffer", subject: object, title }, (debuggee, tab) => ({
    subject: async () => {
      // In another run, the expression may have meant another object.
      const subject = await subjectOf(debuggee, debuggee === first ? expression : object, object, total);
      tab.title = subject.title;
      return subject;
    },
    changes: (slice, listing) => debuggee.request("clgdb/changes", { object, ...slice, ...listing }),
    elements: (slice) => debuggee.request("clgdb/elements", { object, ...slice }),
    overview: (slice, layout) => debuggee.request("clgdb/overview", { object, ...slice, ...layout }),
    stats: (slice) => debuggee.cl("stats", words(slice)),
    showOrigin: (type, index) => showOrigin(debuggee, `${object}[${index}]${type && ` as ${type}`}`),
    export: async (slice, rowLength) => {
      const file = await vscode.window.showSaveDialog({ title: "Export", filters: FORMATS });
      const shape = rowLength && slice.count % rowLength === 0 ? ` shape ${rowLength}x${slice.count / rowLength}` : "";
      if (file) await debuggee.cl("save", `${words(slice)}${shape} "${file.fsPath}"`);
    },
    firstNan: async (slice) => {
      const { matches } = await debuggee.cl("find", `${words(slice)} nan`);
      return matches[0]?.index ?? null;
    },
  }));
}
