// The plugin under plain gdb/MI, as Eclipse uses it, driven by that project's own MI client.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import test from "node:test";
import { Ide } from "./support/ide.js";
import { BUILD, ROOT, Source } from "./support/programs.js";

const ADAPTER = createRequire(import.meta.url).resolve("cdt-gdb-adapter/dist/debugAdapter.js");

// This client does not quote every path.
const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "clgdb-")));
process.on("exit", () => fs.rmSync(folder, { recursive: true }));
const kernel = new Source("reverse.cl", folder);
const host = new Source("opencl.c", folder);
const program = host.build("-lOpenCL");

async function locals(ide) {
  return ide.values(await ide.scope("Local"));
}

for (const gdbAsync of [true, false]) {
  test(`errors, kernels, steps and variables over MI (mi-async ${gdbAsync ? "on" : "off"})`, async () => {
    const ide = new Ide({ gdb: process.env.TEST_GDB }, [process.execPath, ADAPTER]);
    try {
      // Unlike the IDE, this client asks for no pending breakpoints, so the IDE's own command stands in.
      const initCommands = [
        `source ${path.join(ROOT, "gdb-plugin/clgdb.py")}`,
        `-break-insert -f -t -c "value == 13" ${kernel.path}:${kernel.line("store")}`,
      ];
      await ide.ask("initialize", { adapterID: "gdb", pathFormat: "path", linesStartAt1: true });
      await ide.ask("launch", { ...ide.fields, program, arguments: "error", cwd: folder, initCommands, gdbAsync });
      await ide.event("initialized");
      await ide.breakAt(host, "done");

      let stop = await ide.run();
      assert.deepEqual([stop.name, stop.line], ["main", host.line("error")]);
      assert.match(ide.output(), /clSetKernelArg failed with CL_INVALID_ARG_INDEX/);
      assert.match((await locals(ide)).out, /^buffer#2 \(128 bytes/);
      assert.deepEqual([(await ide.go("next")).line, (await locals(ide)).status], [host.line("after error"), "-49"]);
      // gdb 18 takes a line inside a string only as a pending breakpoint.
      await ide.type(`>break ${host.path}:${host.line("literal")}`);

      stop = await ide.go("continue");
      assert.deepEqual([stop.source.path, stop.line], [kernel.path, kernel.line("store")]);
      const item = stop.threadId;
      const { threads } = await ide.ask("threads");
      assert.equal(threads.filter((thread) => thread.name.includes("item ")).length, 8);
      assert.match(threads.find((thread) => thread.id === item).name, /item 13/);
      const [waiting] = await ide.frames(threads.find((thread) => /item 9\b/.test(thread.name)).id);
      assert.deepEqual([waiting.name, waiting.line], ["reverse", kernel.line("barrier")]);

      await ide.go("next");
      stop = await ide.go("next");
      assert.deepEqual([stop.threadId, stop.line, (await locals(ide)).id], [item, kernel.line("after"), "5"]);
      assert.equal((await ide.go("stepIn")).line, kernel.line("helper"));
      assert.deepEqual(await locals(ide), { value: "10", factor: "2" });
      await ide.breakAt(kernel, "result");
      assert.deepEqual([(await ide.go("continue")).threadId, (await locals(ide)).value], [item, "20"]);
      await ide.breakAt(kernel);

      await ide.type(">cl item 30");
      await ide.stopped();
      assert.equal((await locals(ide)).id, "6");

      assert.deepEqual([(await ide.go("continue")).name, ide.frame.line], ["mark", host.line("literal")]);
      assert.equal((await ide.go("continue")).line, host.line("done"));
      await ide.type(">cl read out 13..14");
      await ide.printed("[13]  20");
      await ide.finish();
      assert.doesNotMatch(ide.output(), /Traceback|Python Exception/);
    } finally {
      await ide.ask("disconnect").finally(() => ide.server.kill());
    }
  });
}

test("the launch file for LSP4E starts a session", async () => {
  const file = fs.readFileSync(path.join(ROOT, "examples/eclipse/clgdb-dap.launch"), "utf8");
  const value = (before) => file.match(new RegExp(`${before} value=(["'])(.*)\\1/>`))[2];
  const ide = new Ide(JSON.parse(value('PARAM"')), [path.join(BUILD, value('CMD"')), value("listEntry")]);
  try {
    // Gson, with which LSP4E reads the parameters, makes every number a double.
    const write = ide.server.stdin.write.bind(ide.server.stdin);
    ide.server.stdin.write = (text) => write(text.replace("[1300]", "[13.0]"));
    await ide.runTo({ program, workItem: [1300] }, kernel, "store");
    assert.equal(await ide.value("value"), "13");
  } finally {
    await ide.close();
  }
});
