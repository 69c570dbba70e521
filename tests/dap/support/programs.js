// Where things are, and building the programs that the tests debug.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BUILD = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", process.env.TEST_PROFILE ?? "release");
export const CLGDB = path.join(BUILD, "clgdb");

/** Its name has what paths really have, so that every test shows that these work. */
export const FOLDER = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), `clgdb's "tëst" $x `)));
process.on("exit", () => fs.rmSync(FOLDER, { recursive: true }));

/** A copy of one of the files in programs/. */
export class Source {
  constructor(name, folder = FOLDER) {
    this.path = path.join(folder, path.basename(name));
    fs.copyFileSync(path.resolve(ROOT, "tests/dap/programs", name), this.path);
  }

  /** The number of the line that ends with the comment `// mark` or `# mark`. */
  line(mark) {
    const index = fs.readFileSync(this.path, "utf8").split("\n").findIndex((line) => new RegExp(`(//|#) ${mark}$`).test(line));
    assert.notEqual(index, -1, `no line is marked ${mark}`);
    return index + 1;
  }

  /** Compiles it, and gives the program's path. */
  build(...flags) {
    const program = this.path.replace(/\.\w+$/, "");
    const compiler = this.path.endsWith(".cpp") ? "c++" : "cc";
    execFileSync(compiler, ["-g", "-I", path.join(ROOT, "tests/cases"), this.path, "-o", program, ...flags]);
    return program;
  }
}

/** The ids of the live processes whose environment has this text. */
export function processesWith(text) {
  return fs.readdirSync("/proc").filter((id) => {
    try {
      return /^\d+$/.test(id) && fs.readFileSync(`/proc/${id}/environ`, "latin1").includes(text);
    } catch {
      return false;
    }
  });
}

/** Waits until `probe` gives something, and gives that. */
export async function eventually(probe, what, seconds = 60) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(20)) {
    const found = probe();
    if (found) return found;
  }
  assert.fail(`waited in vain for ${typeof what === "function" ? what() : what}`);
}
