// Programs whose lines the debugger lacks or cannot trust: Python scripts, builds without -g, and old builds.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { testOn, testOnBoth } from "./support/ide.js";
import { FOLDER, ROOT, Source } from "./support/programs.js";

const script = new Source("script.py");
const python = path.join(ROOT, ".venv/bin/python");

async function pageOf(ide) {
  const { content } = await ide.ask("source", { sourceReference: ide.frame.source.sourceReference });
  assert.equal(ide.frame.line, content.split("\n").length);
  return content;
}

testOnBoth("a script runs through a shim, and its failing call stops on the Python line", async (ide) => {
  const shim = path.join(FOLDER, "python3");
  fs.writeFileSync(shim, `#!/bin/sh\nexec '${python}' "$@"\n`, { mode: 0o700 });
  await ide.open({ program: script.path, python: shim, args: ["error"] });
  const stop = await ide.run();
  assert.deepEqual([stop.text, stop.source.path], ["CL_INVALID_WORK_GROUP_SIZE", script.path]);
  const frames = await ide.frames();
  const lines = frames.slice(0, 2).map(({ name, line }) => [name, line]);
  assert.deepEqual(lines, [["launch", script.line("fails")], ["<module>", script.line("calls")]]);
  const { stackFrames } = await ide.ask("stackTrace", { threadId: ide.threadId, startFrame: 1, levels: 3 });
  assert.deepEqual(stackFrames.map((it) => it.name), frames.slice(1, 4).map((it) => it.name));
  assert.ok(await ide.scope("OpenCL objects"));
});

testOnBoth("a breakpoint on a Python line stays out of kernels, and says why", async (ide) => {
  await ide.open({ program: script.path, python });
  const [host, kernel] = await ide.breakAt(script, "host", "kernel");
  assert.match(host.message, /not on Python's own/);
  const stop = await ide.run();
  assert.deepEqual([stop.hitBreakpointIds, stop.line], [[kernel.id], script.line("kernel")]);
  assert.ok(ide.bodies("breakpoint").every(({ breakpoint }) => breakpoint.id !== host.id || !breakpoint.verified));
});

testOn(["gdb"], "a pause names the kernel that hangs on the device, and enters it on the engine", async (ide) => {
  /** The launch begins a moment after the script has said so. */
  const pauseUntil = async (isThere) => {
    for (let stop = await ide.go("pause"); !(await isThere(stop)); stop = await ide.go("pause")) {
      await ide.ask("continue", { threadId: ide.threadId });
      await new Promise((resolve) => setTimeout(resolve, 300));
    }
  };
  const fields = { ...ide.fields, program: script.path, python, args: ["hang"] };
  await ide.open(fields);
  await ide.ask("configurationDone");
  await ide.printed("hanging");
  await pauseUntil(() => ide.bodies("clgdb/pausedOutside").length > 0);
  assert.deepEqual(ide.bodies("clgdb/pausedOutside"), [{ kernel: "hang" }]);
  await ide.ask("restart", { arguments: { ...fields, initCommands: ["cl break kernel hang if 0"] } });
  await ide.printed("hanging\nhanging", "stdout");
  await pauseUntil((stop) => stop.name === "hang");
  assert.equal(ide.frame.source.path, script.path);
});

new Source("reverse.cl");
const host = new Source("opencl.c");

testOnBoth("an error in a build without -g stands on a page that says so", async (ide) => {
  await ide.open({ program: host.build("-lOpenCL", "-g0"), args: ["error"] });
  assert.equal((await ide.run()).text, "CL_INVALID_ARG_INDEX");
  assert.match(await pageOf(ide), /Build it with -g.*Stopped at main, in opencl/s);
});

testOn(["gdb"], "an old build is warned of, and its error marks no line of the edited file", async (ide) => {
  const [program, line] = [host.build("-lOpenCL"), host.line("error")];
  fs.writeFileSync(host.path, `\n\n${fs.readFileSync(host.path, "utf8")}`);
  fs.utimesSync(host.path, new Date(), new Date(fs.statSync(program).mtimeMs + 10));
  await ide.open({ program, args: ["error"] });
  assert.match(ide.output("important"), /opencl is an old build: opencl.c changed after/);
  assert.equal((await ide.run()).name, "main (old build)");
  assert.match(await pageOf(ide), new RegExp(`line ${line} of opencl.c as it was`));
  assert.deepEqual(ide.bodies("clgdb/finding").map((it) => [it.kind, it.location]), [["api-error", undefined]]);
});
