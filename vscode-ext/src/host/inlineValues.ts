// Beside each line of the kernel: how many work-items of the group run it, and the values that it left.
import * as fs from "node:fs";
import * as vscode from "vscode";

import { shareText, valuesText } from "../common/lines";
import { reason } from "../common/messages";
import type { TracedLines } from "../common/protocol";
import type { Debuggees } from "./debuggees";

/** The debugger takes no step while it works these out. If that takes longer, they wait as long for a pause in the steps. */
const QUICK_MS = 150;

interface Note {
  file: string;
  line: number;
  text: string;
  /** The work-item in focus has not come here. */
  isFaint: boolean;
}

function realPath(file: string): string {
  return fs.existsSync(file) ? fs.realpathSync(file) : file;
}

function notesOf(traced: TracedLines): Note[] {
  return traced.lines.map((line) => {
    const text = `${shareText(line, traced)}  ${valuesText(line)}`.trim();
    return { file: line.location.file, line: line.location.line, text, isFaint: line.visits === 0 };
  });
}

export class InlineValues {
  private readonly style = vscode.window.createTextEditorDecorationType({ after: { margin: "0 0 0 2em" } });
  private notes: Note[] = [];
  /** The files whose lines may no longer be those that the program has built. */
  private readonly edited = new Set<string>();
  private waiting?: NodeJS.Timeout;
  private lastCost = 0;
  private readonly listeners: vscode.Disposable;

  constructor(private readonly debuggees: Debuggees) {
    this.listeners = vscode.Disposable.from(
      this.style,
      debuggees.onDidChange(() => this.schedule()),
      debuggees.onDidAdd((debuggee) => {
        debuggee.onDidMove(() => this.show([]));
        debuggee.onDidStart(() => this.edited.clear());
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.show(this.notes)),
      vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("clgdb.inlineValues") && this.schedule()),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length === 0 || this.edited.has(document.fileName)) return;
        this.edited.add(document.fileName);
        this.show(this.notes);
      }),
    );
  }

  private schedule(): void {
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => void this.read(), this.lastCost > QUICK_MS ? this.lastCost : 0);
  }

  private async read(): Promise<void> {
    const { active } = this.debuggees;
    const isWanted = vscode.workspace.getConfiguration("clgdb").get("inlineValues", true);
    if (!isWanted || !active?.focus || active.state.phase !== "stopped") return this.show([]);
    const [state, focus, start] = [active.state, active.focus, Date.now()];
    const failure = (why: unknown) => [{ ...focus.location, text: `no inline values: ${reason(why)}`, isFaint: true }];
    const notes = await active.cl("lines").then(notesOf, failure);
    if (active.state !== state) return;
    this.lastCost = Date.now() - start;
    this.show(notes);
  }

  private show(notes: Note[]): void {
    if (notes.length === 0 && this.notes.length === 0) return;
    this.notes = notes;
    const files = new Map([...new Set(notes.map(({ file }) => file))].map((file) => [file, realPath(file)]));
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const shown = document.isDirty || this.edited.has(document.fileName) ? undefined : realPath(document.fileName);
      const decoration = ({ line, text, isFaint }: Note): vscode.DecorationOptions => {
        const { end } = document.lineAt(line - 1).range;
        const color = new vscode.ThemeColor(isFaint ? "disabledForeground" : "editor.inlineValuesForeground");
        const backgroundColor = isFaint ? undefined : new vscode.ThemeColor("editor.inlineValuesBackground");
        const contentText = text.replaceAll(" ", "\u00a0");
        return { range: new vscode.Range(end, end), renderOptions: { after: { contentText, color, backgroundColor } } };
      };
      const own = notes.filter(({ file, line }) => files.get(file) === shown && line >= 1 && line <= document.lineCount);
      editor.setDecorations(this.style, own.map(decoration));
    }
  }

  dispose(): void {
    clearTimeout(this.waiting);
    this.listeners.dispose();
  }
}
