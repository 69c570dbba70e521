// The program and the Python interpreter that the user has chosen, where no configuration names them.
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

import { programsAmong, scriptsAmong } from "./candidates";
import { isProgram } from "./search";

type Folder = vscode.WorkspaceFolder | undefined;

/** What is used of the Python extension's interface. */
interface PythonApi {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  };
}

const MOST_FILES = 20_000;
const SKIPPED = "**/{.*,node_modules,CMakeFiles,site-packages}/**";
const ENVIRONMENTS = [".venv", "venv", "env"];

const openFile = () => vscode.window.activeTextEditor?.document.fileName ?? "";

async function ofPythonExtension(folder: Folder): Promise<string | undefined> {
  const api = await vscode.extensions.getExtension<PythonApi | undefined>("ms-python.python")?.activate();
  const environment = await api?.environments.resolveEnvironment(api.environments.getActiveEnvironmentPath(folder?.uri));
  return environment?.executable.uri?.fsPath;
}

export class Choices {
  constructor(private readonly memory: vscode.Memento) {}

  private recall(key: string): string | undefined {
    const file = this.memory.get<string>(key);
    return file && fs.existsSync(file) ? file : undefined;
  }

  /** The one chosen for the open file. Otherwise the last one chosen, unless another is named like that file. */
  async program(folder: Folder, { scriptsOnly = false, asksAgain = false } = {}): Promise<string | undefined> {
    const keys = [`program of ${openFile()}`, `program of ${folder?.uri.fsPath}`];
    const fits = (file?: string) => !asksAgain && (!scriptsOnly || file?.endsWith(".py"));
    const [own, last] = keys.map((key) => this.recall(key)).map((file) => (fits(file) ? file : undefined));
    if (own) return own;
    const files = (await vscode.workspace.findFiles("**/*", SKIPPED, MOST_FILES)).map((file) => file.fsPath);
    const programs = [...(scriptsOnly ? [] : await programsAmong(files)), ...(await scriptsAmong(files))];
    const isNamesake = (program: string) => path.parse(program).name === path.parse(openFile()).name;
    if (last && (isNamesake(last) || !programs.some(isNamesake))) return last;
    const chosen = await this.ask(programs.sort((one, other) => Number(isNamesake(other)) - Number(isNamesake(one))), folder);
    if (chosen && asksAgain) await Promise.all(this.memory.keys().filter((key) => key.startsWith("program of ")).map((key) => this.memory.update(key, undefined)));
    if (chosen) await Promise.all(keys.map((key) => this.memory.update(key, chosen)));
    return chosen;
  }

  private async ask(programs: string[], folder: Folder): Promise<string | undefined> {
    const title = "The program to debug";
    const choices = programs.map((program) => ({ label: vscode.workspace.asRelativePath(program), program }));
    const other = { label: "Another program...", alwaysShow: true, program: undefined };
    const placeHolder = 'It is remembered. "clgdb: Choose the Program" asks again';
    const chosen = choices.length > 0 ? await vscode.window.showQuickPick([...choices, other], { title, placeHolder }) : other;
    const browse = async () => (await vscode.window.showOpenDialog({ title, defaultUri: folder?.uri }))?.[0]?.fsPath;
    return chosen && (chosen.program ?? (await browse()));
  }

  /** Empty for the server's usual one, and `undefined` if the user gives up. One in the folder runs only if it is chosen. */
  async python(folder: Folder): Promise<string | undefined> {
    const root = folder?.uri.fsPath ?? "";
    const setting = vscode.workspace.getConfiguration("python", folder).get("defaultInterpreterPath", "");
    const named = (await ofPythonExtension(folder).catch(() => undefined)) ?? setting.replace("${workspaceFolder}", () => root);
    if (named && named !== "python") return named;
    const found = ENVIRONMENTS.map((name) => path.join(root, name, "bin/python")).filter((file) => folder && isProgram(file));
    const [key, usual] = [`python of ${root}`, { label: "python3", description: "on PATH", python: "" }];
    const known = this.memory.get<string>(key);
    if (found.length === 0 || known === "" || (known && found.includes(known))) return found.length === 0 ? "" : known;
    const choices = [...found.map((python) => ({ label: path.relative(root, python), python })), usual];
    const chosen = await vscode.window.showQuickPick(choices, { title: "The Python interpreter" });
    await this.memory.update(key, chosen?.python);
    return chosen?.python;
  }

  async chooseAgain(): Promise<void> {
    const file = vscode.window.activeTextEditor?.document.uri;
    const folder = (file && vscode.workspace.getWorkspaceFolder(file)) ?? vscode.workspace.workspaceFolders?.[0];
    if (await this.program(folder, { asksAgain: true })) await this.memory.update(`python of ${folder?.uri.fsPath}`, undefined);
  }
}
