// The programs and the processes that the user may mean, when no configuration names one.
import * as fs from "node:fs/promises";

import { isProgram } from "./search";

const LIBRARY = /\.so(\.\d+)*$/;

async function isMachineCode(file: string): Promise<boolean> {
  const handle = await fs.open(file);
  const { buffer } = await handle.read(Buffer.alloc(4)).finally(() => handle.close());
  return buffer.toString("latin1") === "\x7fELF";
}

/** Those of the files that are compiled programs, the newest first. */
export async function programsAmong(files: string[]): Promise<string[]> {
  const found: { file: string; built: number }[] = [];
  for (const file of files.filter((it) => !LIBRARY.test(it) && isProgram(it))) {
    if (await isMachineCode(file).catch(() => false)) found.push({ file, built: (await fs.stat(file)).mtimeMs });
  }
  return found.sort((one, other) => other.built - one.built).map(({ file }) => file);
}

/** Those of the Python files that seem to use OpenCL. */
export async function scriptsAmong(files: string[]): Promise<string[]> {
  const found = [];
  for (const file of files.filter((it) => it.endsWith(".py"))) {
    if (/^\s*(import|from)\s.*(opencl|tinygrad)/m.test(await fs.readFile(file, "utf8").catch(() => ""))) found.push(file);
  }
  return found;
}

/** The user's processes that have clgdb's library in them, and no debugger yet. */
export async function processesUnderClgdb(): Promise<{ pid: number; command: string }[]> {
  const found = [];
  for (const pid of (await fs.readdir("/proc")).map(Number).filter(Number.isInteger)) {
    const read = (name: string) => fs.readFile(`/proc/${pid}/${name}`, "utf8").catch(() => "");
    if ((await read("maps")).includes("/libclgdb_intercept") && /^TracerPid:\s0$/m.test(await read("status"))) {
      found.push({ pid, command: (await read("cmdline")).replaceAll("\0", " ").trim() });
    }
  }
  return found.reverse();
}
