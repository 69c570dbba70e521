// Finds the clgdb program.
import * as fs from "node:fs";
import * as path from "node:path";

export interface Surroundings {
  home: string;
  searchPath: string;
  folder?: string;
}

export function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** `wanted` is a name on the search path, or the path of the program or of its folder. */
export function findProgram(wanted: string, { home, searchPath, folder }: Surroundings): string | undefined {
  const name = wanted.trim() || "clgdb";
  if (!name.includes("/")) {
    // A desktop's PATH often lacks the user's own folders.
    const folders = [...searchPath.split(path.delimiter), `${home}/.local/bin`, `${home}/.cargo/bin`];
    return folders.filter((at) => path.isAbsolute(at)).map((at) => path.join(at, name)).find(isProgram);
  }
  const file = path.resolve(folder ?? home, name.replace(/^~(?=\/)/, () => home).replace("${workspaceFolder}", "."));
  return [file, path.join(file, "clgdb")].find(isProgram);
}
