// An editor tab that shows one of the views, answers its questions, and tells it of each stop.
import * as vscode from "vscode";

import { type Answers, type Question, reason, type ToView } from "../common/messages";
import type { Debuggee } from "./debuggees";

const open = new WeakMap<Debuggee, Map<string, vscode.WebviewPanel>>();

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

/** A second call with the same title brings the first one's tab forward. */
export function showPanel<Questions>(
  root: vscode.Uri,
  debuggee: Debuggee,
  { view, title }: { view: "buffer" | "group"; title: string },
  answers: Answers<Questions>,
): void {
  const panels = open.get(debuggee) ?? new Map<string, vscode.WebviewPanel>();
  const existing = panels.get(title);
  if (existing) return existing.reveal();
  const column = [...panels.values()][0]?.viewColumn ?? vscode.ViewColumn.Beside;
  const panel = vscode.window.createWebviewPanel(`clgdb.${view}`, title, column, {
    enableScripts: true,
    retainContextWhenHidden: true,
    localResourceRoots: ["dist", "media"].map((folder) => vscode.Uri.joinPath(root, folder)),
  });
  open.set(debuggee, panels.set(title, panel));
  const post = (message: ToView) => panels.get(title) === panel && void panel.webview.postMessage(message);
  let isBehind = false;
  const tell = () => {
    isBehind = !panel.visible;
    if (panel.visible) post(debuggee.state);
  };
  const listeners = vscode.Disposable.from(
    debuggee.onDidChange(tell),
    panel.onDidChangeViewState(() => isBehind && tell()),
    panel.webview.onDidReceiveMessage((message: Question | "ready") =>
      message === "ready" ? tell() : answer(answers, message).then(post),
    ),
  );
  panel.onDidDispose(() => {
    panels.delete(title);
    listeners.dispose();
  });
  panel.webview.html = page(panel.webview, root, view);
}
