// Sets up a project with the examples, and plays the scenes in it. scripts/vscode-tour runs this.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import process from "node:process";

import { SCENES } from "./scenes.mjs";
import { Workbench } from "./workbench.mjs";

const [codeServer, browser, clgdb] = process.argv.slice(2);
const scratch = fs.mkdtempSync(`${os.tmpdir()}/clgdb-`);
const [folder, pictures] = [`${scratch}/examples`, "target/vscode-tour"];

fs.cpSync("examples", folder, { recursive: true });
fs.copyFileSync("vscode-ext/tour/large.c", `${folder}/large.c`);
for (const name of ["blur", "softmax", "large"]) {
  execFileSync("cc", ["-g", `${folder}/${name}.c`, "-o", `${folder}/${name}`, "-lOpenCL"]);
}
fs.mkdirSync(`${folder}/.vscode`);
fs.mkdirSync(pictures, { recursive: true });

function configure(settings, program) {
  const configuration = { name: program, type: "clgdb", request: "launch", program: `\${workspaceFolder}/${program}` };
  fs.writeFileSync(`${folder}/.vscode/launch.json`, JSON.stringify({ configurations: [configuration] }));
  fs.writeFileSync(`${folder}/.vscode/settings.json`, JSON.stringify({ "clgdb.path": clgdb, ...settings }));
}

const code = new Workbench(scratch, pictures);
try {
  configure({}, "blur");
  await code.start({ codeServer, browser, extension: "target/clgdb.vsix", folder });
  for (const scene of SCENES) await scene(code, { configure });
} catch (why) {
  if (code.page) await code.picture("failure");
  throw why;
} finally {
  await code.stop();
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
