// Lines of the tour's programs, by their text.
import * as fs from "node:fs";

export function lineOf(file, text) {
  const path = ["examples", "vscode-ext/tour/programs"].map((folder) => `${folder}/${file}`).find(fs.existsSync);
  return fs.readFileSync(path, "utf8").split("\n").findIndex((it) => it.includes(text)) + 1;
}

export function standsAt(code, file, text) {
  return code.sees(".debug-call-stack .stack-frame", new RegExp(`${file}\\s*${lineOf(file, text)}(\\D|$)`));
}
