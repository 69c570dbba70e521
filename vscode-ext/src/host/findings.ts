// A debug session's findings in the Problems panel.
//
// The language server shows a local run's findings too, and follows edits. Once it shows one, it takes that over.
import * as vscode from "vscode";

import type { Finding, Frame } from "../common/protocol";

const SOURCE = "clgdb";

export function locationOf(place: (Frame & { column?: number | null }) | null | undefined): vscode.Location | undefined {
  if (!place?.file || !place.line) return undefined;
  const start = new vscode.Position(place.line - 1, Math.max(0, (place.column ?? 1) - 1));
  return new vscode.Location(vscode.Uri.file(place.file), start);
}

function diagnosticOf(finding: Finding, { range }: vscode.Location): vscode.Diagnostic {
  const { Error, Warning } = vscode.DiagnosticSeverity;
  const message = [finding.message, finding.help].filter(Boolean).join("\n");
  const toEnd = range.with({ end: range.end.translate(0, 1000) });
  const diagnostic = new vscode.Diagnostic(toEnd, message, finding.severity === "error" ? Error : Warning);
  const relatedInformation = finding.related.flatMap(({ label, location, stack }) => {
    const place = locationOf(location ?? stack?.find((frame) => frame.file));
    return place ? [new vscode.DiagnosticRelatedInformation(place, label)] : [];
  });
  return Object.assign(diagnostic, { source: SOURCE, code: finding.kind, relatedInformation });
}

function isSame(one: vscode.Diagnostic, other: vscode.Diagnostic): boolean {
  const isSameKind = one.code === other.code || (one.code === "build-error" && other.source === "clang");
  return isSameKind && one.range.start.line === other.range.start.line;
}

export class Findings {
  private readonly collection = vscode.languages.createDiagnosticCollection(SOURCE);
  private readonly own = new WeakSet<vscode.Diagnostic>();
  private readonly listeners = vscode.Disposable.from(
    this.collection,
    vscode.debug.onDidStartDebugSession(({ type }) => type === "clgdb" && this.collection.clear()),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ event, body }) => {
      if (event === "clgdb/finding") this.add(body as Finding);
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.forEach((uri) => this.handOver(uri))),
  );

  private add(finding: Finding): void {
    const location = locationOf(finding.location);
    if (!location || finding.severity === "note") return;
    const diagnostic = diagnosticOf(finding, location);
    if (vscode.languages.getDiagnostics(location.uri).some((other) => isSame(diagnostic, other))) return;
    this.own.add(diagnostic);
    this.collection.set(location.uri, [...(this.collection.get(location.uri) ?? []), diagnostic]);
  }

  private handOver(uri: vscode.Uri): void {
    const shown = this.collection.get(uri) ?? [];
    const others = vscode.languages.getDiagnostics(uri).filter((diagnostic) => !this.own.has(diagnostic));
    const kept = shown.filter((diagnostic) => !others.some((other) => isSame(diagnostic, other)));
    if (kept.length < shown.length) this.collection.set(uri, kept);
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
