// An editor tab that shows one of the views, answers its questions, and tells it of each stop of each run.
import * as vscode from "vscode";

import { type Answers, type Question, reason, type ToView } from "../common/messages";
import type { Debuggee, Debuggees } from "./debuggees";

export interface Surroundings {
  root: vscode.Uri;
  debuggees: Debuggees;
}

/** By the program, the view and its subject. */
const panels = new Map<string, vscode.WebviewPanel>();

/** The page holds nothing of the user's, and may load only the extension's own files. */
function page(webview: vscode.Webview, root: vscode.Uri, view: string): string {
  const address = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(root, file)).toString();
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}; base-uri 'none'`;
  return `<!DOCTYPE html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${address("media/views.css")}">
    </head>
    <body><script src="${address(`dist/${view}.js`)}"></script></body>
    </html>`;
}

async function answer(answers: object, { number, name, given }: Question): Promise<ToView> {
  try {
    const known = Object.entries(answers as Record<string, (...given: unknown[]) => Promise<unknown>>);
    return { number, answer: await known.find(([it]) => it === name)?.[1](...given) };
  } catch (why) {
    return { number, error: reason(why) };
  }
}

/**
 * A second call with the same subject brings the first one's tab forward. When the session has ended, the tab goes on
 * with the program's next one, for which it calls `answersFor` again.
 */
export function showPanel<Questions>(
  { root, debuggees }: Surroundings,
  { view, subject, title }: { view: "buffer" | "group"; subject: string; title: string },
  answersFor: (debuggee: Debuggee, panel: { title: string }) => Answers<Questions>,
): void {
  let debuggee = debuggees.stopped();
  const key = JSON.stringify([debuggee.program, view, subject]);
  const existing = panels.get(key);
  if (existing) return existing.reveal();
  const column = [...panels.values()][0]?.viewColumn ?? vscode.ViewColumn.Beside;
  const panel = vscode.window.createWebviewPanel(`clgdb.${view}`, title, column, {
    enableScripts: true,
    retainContextWhenHidden: true,
    localResourceRoots: ["dist", "media"].map((folder) => vscode.Uri.joinPath(root, folder)),
  });
  panels.set(key, panel);
  const post = (message: ToView) => panels.get(key) === panel && void panel.webview.postMessage(message);
  let [answers, isBehind] = [answersFor(debuggee, panel), false];
  const tell = () => {
    isBehind = !panel.visible;
    if (panel.visible) post(debuggee.state);
  };
  let stops = debuggee.onDidChange(tell);
  const followNextRun = () => {
    const { active } = debuggees;
    if (debuggee.state.phase !== "ended" || !active || active === debuggee || active.program !== debuggee.program) return;
    stops.dispose();
    [debuggee, answers, stops] = [active, answersFor(active, panel), active.onDidChange(tell)];
    tell();
  };
  const listeners = vscode.Disposable.from(
    debuggees.onDidChange(followNextRun),
    panel.onDidChangeViewState(() => isBehind && tell()),
    panel.webview.onDidReceiveMessage((message: Question | "ready") =>
      message === "ready" ? tell() : answer(answers, message).then(post),
    ),
  );
  panel.onDidDispose(() => {
    panels.delete(key);
    vscode.Disposable.from(listeners, stops).dispose();
  });
  panel.webview.html = page(panel.webview, root, view);
}
