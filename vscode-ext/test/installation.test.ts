// Finding clgdb, and the manifest's agreement with the manual.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as os from "node:os";
import { test } from "node:test";

import manifest from "../package.json";
import { words } from "../src/common/words";
import { findProgram } from "../src/host/search";

test("clgdb is found by name, by path and by folder, and never in the working folder", (context) => {
  const home = fs.mkdtempSync(`${os.tmpdir()}/clgdb é `);
  context.after(() => fs.rmSync(home, { recursive: true }));
  fs.mkdirSync(`${home}/bin`);
  fs.writeFileSync(`${home}/bin/clgdb`, "", { mode: 0o700 });
  const around = { home, searchPath: `/nowhere:${home}/bin`, folder: home };
  for (const wanted of ["", "clgdb", "~/bin/clgdb", "${workspaceFolder}/bin", "bin/clgdb"]) {
    assert.equal(findProgram(wanted, around), `${home}/bin/clgdb`, wanted);
  }
  const before = process.cwd();
  process.chdir(`${home}/bin`);
  assert.equal(findProgram("clgdb", { home, searchPath: ".:" }), undefined);
  process.chdir(before);
});

test("the manifest has each launch field of the manual, and no other", () => {
  const section = fs.readFileSync("../docs/dap.md", "utf8").split("## Launch fields")[1]?.split("\n## ")[0] ?? "";
  const documented = [...section.matchAll(/^\| (`.*?`) \|/gm)].flatMap(([, names]) => names?.match(/\w+/g) ?? []);
  const requests = Object.values(manifest.contributes.debuggers[0]?.configurationAttributes ?? {});
  const declared = new Set(requests.flatMap(({ properties }) => Object.keys(properties)));
  assert.deepEqual([...declared].sort(), documented.sort());
});

test("typed arguments are split at spaces outside quotes, and nothing is expanded", () => {
  assert.deepEqual(words(` -n 3  "a b" --name='c d' "" $HOME it's`), ["-n", "3", "a b", "--name=c d", "", "$HOME", "it's"]);
  assert.deepEqual(words(""), []);
});
