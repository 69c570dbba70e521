// Sets up a project with the examples, and plays the scenes in it. scripts/vscode-tour runs this.
import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import process from "node:process";
import { clearInterval, setInterval } from "node:timers";

import { SCENES } from "./scenes.mjs";
import { Workbench } from "./workbench.mjs";

const [codeServer, browser, clgdb, ...words] = process.argv.slice(2);
const kind = words.includes("lldb") ? "lldb" : "gdb";
const named = words.filter((word) => word !== kind);
const unknown = named.find((name) => !Object.hasOwn(SCENES, name));
if (unknown) throw new Error(`there is no scene ${unknown}, only ${Object.keys(SCENES).join(", ")}`);
const scratch = fs.mkdtempSync(`${os.tmpdir()}/clgdb-`);
const [folder, pictures] = [`${scratch}/examples`, `target/vscode-tour/${kind}`];

fs.cpSync("examples", folder, { recursive: true });
fs.cpSync("vscode-ext/tour/programs", folder, { recursive: true });
for (const name of ["blur", "softmax", "large", "particles", "sim"]) {
  execFileSync("cc", ["-g", `${folder}/${name}.c`, "-o", `${folder}/${name}`, "-lOpenCL"]);
}
execFileSync("cc", [`${folder}/blur.c`, "-o", `${folder}/bare`, "-lOpenCL"]);
fs.mkdirSync(`${folder}/.vscode`);
fs.mkdirSync(pictures, { recursive: true });

/** Writes a launch.json with these fields, or removes it. */
async function configure(fields, settings = {}) {
  const name = fields ? (fields.name ?? fields.program ?? fields.request ?? "replay") : undefined;
  const configuration = { name, type: "clgdb", request: "launch", debugger: kind, ...fields };
  const write = () => {
    if (fields) fs.writeFileSync(`${folder}/.vscode/launch.json`, JSON.stringify({ configurations: [configuration] }));
    else fs.rmSync(`${folder}/.vscode/launch.json`, { force: true });
    fs.writeFileSync(`${folder}/.vscode/settings.json`, JSON.stringify({ "clgdb.path": clgdb, ...settings }));
  };
  write();
  if (!code.page) return;
  await code.command("View: Show Run and Debug");
  // The editor misses a change that comes before it has begun to watch the folder.
  const again = setInterval(write, 3000);
  await (name ? code.sees(".start-debug-action-item", name) : code.sees(".welcome-view", "launch.json")).finally(() => clearInterval(again));
}

const code = new Workbench(scratch, pictures);
/** As from a terminal of the user's. */
const run = (...words) => spawn(clgdb, ["run", ...words], { cwd: folder, env: code.env, stdio: ["ignore", "pipe", "ignore"] });
try {
  await configure({ program: "blur" });
  await code.start({ codeServer, browser, extension: "target/clgdb.vsix", folder });
  for (const name of named.length > 0 ? named : Object.keys(SCENES)) {
    await SCENES[name](code, { configure, run, folder }).catch(async (why) => {
      process.exitCode = 1;
      process.stderr.write(`${name} failed: ${why.stack}\n`);
      await code.picture(`failure-${name}`);
    });
    await code.tidy();
  }
} catch (why) {
  if (code.page) await code.picture("failure");
  throw why;
} finally {
  await code.stop();
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
