// Runs `clgdb lsp` for files of OpenCL C, and again whenever its settings change.
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { installedProgram, tellItIsMissing } from "./installation";

const SETTINGS = ["path", "languageServer", "buildOptions", "includePath"];

export class LanguageServer {
  private client?: LanguageClient;
  private isOwedWarning = false;
  private readonly headers = vscode.workspace.createFileSystemWatcher("**/*.{h,clh,inc}");
  private readonly listeners = vscode.Disposable.from(
    this.headers,
    vscode.workspace.onDidChangeConfiguration((change) => SETTINGS.some((it) => change.affectsConfiguration(`clgdb.${it}`)) && this.restart()),
    vscode.workspace.onDidOpenTextDocument(() => this.warnOnce()),
  );
  private started = this.start();

  private async start(): Promise<void> {
    const settings = vscode.workspace.getConfiguration("clgdb");
    const isWanted = settings.get("languageServer", true);
    const command = installedProgram();
    this.isOwedWarning = isWanted && !command;
    this.warnOnce();
    if (!isWanted || !command) return;
    const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "opencl" }));
    const initializationOptions = { buildOptions: settings.get("buildOptions"), includePath: settings.get("includePath") };
    const options = { documentSelector, initializationOptions, synchronize: { fileEvents: this.headers } };
    this.client = new LanguageClient("clgdb", "clgdb", { command, args: ["lsp"] }, options);
    // The client tells the user of a failure itself.
    await this.client.start().catch(() => undefined);
  }

  private warnOnce(): void {
    if (this.isOwedWarning && vscode.workspace.textDocuments.some(({ languageId }) => languageId === "opencl")) {
      this.isOwedWarning = false;
      void tellItIsMissing();
    }
  }

  private async end(): Promise<void> {
    if (this.client?.isRunning()) await this.client.dispose().catch(() => undefined);
    this.client = undefined;
  }

  private restart(): void {
    this.started = this.started.then(() => this.end()).then(() => this.start());
  }

  stop(): Promise<void> {
    this.listeners.dispose();
    return this.started.then(() => this.end());
  }
}
