// OpenCL as the host sees it: errors, findings, objects and buffers.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { testOnBoth } from "./support/ide.js";
import { CLGDB, FOLDER, Source, eventually } from "./support/programs.js";

new Source("reverse.cl");
const host = new Source("opencl.c");
const program = host.build("-lOpenCL");

testOnBoth("an error stops on the user's line, with its reason", async (ide) => {
  await ide.open({ program, args: ["error"] });
  await ide.ask("setExceptionBreakpoints", { filters: ["cl-errors", "cl-findings"] });
  const stop = await ide.run();
  assert.deepEqual([stop.reason, stop.text], ["exception", "CL_INVALID_ARG_INDEX"]);
  assert.deepEqual([stop.name, stop.line], ["main", host.line("error")]);
  const info = await ide.ask("exceptionInfo", { threadId: ide.threadId });
  assert.equal(info.exceptionId, "CL_INVALID_ARG_INDEX");
  assert.match(info.details.stackTrace, /clSetKernelArg\(kernel=kernel#1.*arg_index=9/);
  const [finding] = ide.bodies("clgdb/finding");
  assert.deepEqual([finding.call, finding.location.line], ["clSetKernelArg", host.line("error")]);
  const next = await ide.go("next");
  assert.deepEqual([next.reason, next.line, await ide.value("status")], ["step", host.line("after error"), "-49"]);
  assert.equal(await ide.finish(), 0);
});

testOnBoth("a process under clgdb run stops on errors after an attach", async (ide) => {
  const run = spawn(CLGDB, ["run", "--check", "host", "--", program, "error", "wait"], { cwd: FOLDER });
  const exit = once(run, "exit");
  try {
    let said = "";
    run.stderr.on("data", (data) => (said += data));
    await eventually(() => said.includes("waiting"), () => said);
    const pid = Number(said.match(/process (\d+) is waiting/)[1]);
    await ide.open({ pid }, "attach");
    run.stdin.end();
    assert.deepEqual([(await ide.run()).text, ide.frame.line], ["CL_INVALID_ARG_INDEX", host.line("error")]);
    assert.deepEqual(ide.bodies("clgdb/finding").map((finding) => finding.kind), ["api-error"]);
    await ide.ask("disconnect");
    assert.deepEqual(await exit, [66, null]);
  } finally {
    run.kill();
  }
});

testOnBoth("a filter takes a condition, and a leak is told of before the end", async (ide) => {
  await ide.open({ program, args: ["error"] });
  const filterOptions = [
    { filterId: "cl-errors", condition: "CL_OUT_OF_*" },
    { filterId: "cl-findings", condition: "leek" },
  ];
  const { breakpoints } = await ide.ask("setExceptionBreakpoints", { filters: [], filterOptions });
  assert.deepEqual(breakpoints.map((it) => it.verified), [true, false]);
  await ide.ask("configurationDone");
  assert.equal(await ide.ended(), 0);
  await ide.ask("restart", { arguments: { ...ide.fields, program, args: ["leak"] } });
  assert.equal(await ide.ended(), 0);
  assert.equal(ide.bodies("clgdb/finding").at(-1).kind, "leak");
});

testOnBoth("objects have a scope, and a cl_mem opens to typed elements", async (ide) => {
  await ide.runTo({ program }, host, "done");
  const { out, dots, e } = await ide.locals();
  assert.match(out.value, /^buffer#2 \(128 bytes/);
  assert.deepEqual([out.indexedVariables, out.clgdbObject], [32, "buffer#2"]);
  assert.deepEqual(await ide.values(out, { filter: "indexed", start: 1, count: 2 }), { "[1]": "12", "[2]": "10" });
  assert.equal(await ide.set(out, "[1]", "0.1"), "0.1");
  const dot = (await ide.children(dots))["[3]"];
  assert.equal(dot.value, "{tag = 3, at = (3, 0.5)}");
  const { at } = await ide.children(dot);
  await ide.children(at);
  assert.equal(await ide.set(at, "[1]", "nan"), "nan");
  assert.equal((await ide.values(dot)).at, "(3, nan)");
  assert.match((await ide.values((await ide.children(e)).kernel)).arguments, /dots/);

  const lists = await ide.children(await ide.scope("OpenCL objects"));
  assert.deepEqual([lists.buffers.value, lists.queues.value], ["3", "1"]);
  assert.match((await ide.values(lists.buffers))["buffer#2"], /^reverse.out, /);
  const facts = await ide.children((await ide.children(lists.buffers))["buffer#1"]);
  assert.deepEqual([facts.size.value, (await ide.values(facts.elements))["[31]"]], ["128", "31"]);

  assert.match(await ide.type("cl read out 0..2"), /14 +0\.1/);
  await assert.rejects(ide.type("cl read buffer#9"), /buffer#9/);
  assert.equal((await ide.ask("clgdb/command", { command: "info buffers" })).total, 3);
  const page = await ide.ask("clgdb/elements", { object: "in", type: "float2", start: 1, count: 1 });
  assert.deepEqual([page.count, page.values], [16, [[2, 3]]]);
  const window = await ide.ask("clgdb/elements", { object: "in", start: 10, rowLength: 10, columns: [1, 3] });
  assert.deepEqual(window.values, [11, 12, 21, 22, 31]);
  assert.match(await ide.type("cl read in row 10 columns 8.."), /\[8\] +8 +9\n *\[18\] +18 +19\n *\[28\] +28 +29$/);
  await assert.rejects(ide.type("cl read in row 10 columns 8..11"), /a row of 10 has no columns 8..11/);
  await ide.type("cl write in[0] -0.0");
  const exact = async (type) => (await ide.ask("clgdb/elements", { object: "in", type, count: 1 })).values[0];
  assert.deepEqual([await exact("float2"), await exact("ulong")], [["-0", 1], String(0x3f800000_80000000n)]);
  const map = await ide.ask("clgdb/overview", { object: "in", rowLength: 8, width: 2, height: 2 });
  assert.deepEqual([map.min, map.max, map.mean], [[-0, 4, 16, 20], [11, 15, 27, 31], [5.5, 9.5, 21.5, 25.5]]);
  const lane = await ide.ask("clgdb/overview", { object: "dots", lane: 2, width: 4, height: 1 });
  assert.deepEqual([lane.max, lane.nonfinite], [[0.5, 0.5, 0.5, 0.5], [1, 0, 0, 0]]);
  assert.match(await ide.type("cl overview dots in 4x1"), /\n {2}!-\*@\n/);
  assert.equal(await ide.finish(), 0);
});
