// Stepping through kernels, with work-items as threads.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { testOnBoth } from "./support/ide.js";
import { FOLDER, Source } from "./support/programs.js";

const kernel = new Source("reverse.cl");
const host = new Source("opencl.c");
const program = host.build("-lOpenCL");

async function threadNames(ide) {
  return new Map((await ide.ask("threads")).threads.map((thread) => [thread.name, thread.id]));
}

testOnBoth("a kernel is stepped over a barrier, backwards, and in another work-item", async (ide) => {
  await ide.open({ program, workItem: [13] });
  const [placed] = await ide.breakAt(kernel, "store");
  let stop = await ide.run();
  assert.deepEqual([stop.reason, stop.hitBreakpointIds], ["breakpoint", [placed.id]]);
  assert.deepEqual([stop.source.path, stop.line], [kernel.path, kernel.line("store")]);
  assert.equal(ide.bodies("breakpoint").at(-1).breakpoint.verified, true);
  const stack = await ide.ask("stackTrace", { threadId: ide.threadId, levels: 1 });
  assert.deepEqual([stack.stackFrames[0].name, stack.totalFrames], ["reverse", 1]);
  const ids = await ide.values(await ide.scope("Work-item"));
  assert.deepEqual([ids.global_id, ids.local_id, ids.group_id], ["(13, 0, 0)", "(5, 0, 0)", "(1, 0, 0)"]);

  const threads = await threadNames(ide);
  assert.equal(threads.get("work-item 13"), ide.threadId);
  assert.ok(threads.has("work-item 15 (not started)"));
  const [waiting] = await ide.frames(threads.get("work-item 9 (at barrier)"));
  assert.deepEqual([waiting.line, (await ide.locals(waiting)).value.value], [kernel.line("barrier"), "9"]);

  const locals = await ide.locals();
  assert.deepEqual([locals.value.value, locals.in.value, locals.in.indexedVariables], ["13", "buffer#1 (32 x float)", 32]);
  assert.deepEqual(await ide.values(locals.in, { start: 31, count: 1 }), { "[31]": "31" });
  await ide.go("next");
  stop = await ide.go("next");
  assert.deepEqual([stop.reason, stop.line, await ide.value("id")], ["step", kernel.line("after"), "5"]);
  assert.equal((await ide.go("stepIn")).line, kernel.line("helper"));
  const { tile } = await ide.children(await ide.scope("Local memory"));
  assert.equal((await ide.values(tile))["[7]"], "15");
  await ide.go("stepOut");
  await ide.go("next");
  assert.equal(await ide.value("value"), "20");

  stop = await ide.go("stepBack");
  assert.deepEqual([stop.reason, stop.line, await ide.value("value")], ["step", kernel.line("after"), "13"]);
  const moved = await ide.ask("clgdb/workItem", { id: [30, 0, 0] });
  stop = await ide.stopped();
  assert.deepEqual([moved.global_id, stop.line, await ide.value("value")], [[30, 0, 0], kernel.line("after"), "30"]);
  const across = await ide.ask("clgdb/command", { command: "print id * 2" });
  assert.deepEqual(across.items.map((item) => item.value), [0, 2, 4, 6, 8, 10, 12, 14]);
  await assert.rejects(ide.ask("clgdb/workItem", { id: [32] }), /no work-item 32/);
  await ide.type("cl item 3");
  await ide.stopped();
  assert.equal(await ide.value("value"), "3");
  await ide.breakAt(kernel);
  assert.equal((await ide.go("reverseContinue")).line, kernel.line("first"));

  const others = await threadNames(ide);
  const [, main] = [...others].find(([name]) => name.startsWith("opencl"));
  assert.ok((await ide.frames(main)).slice(0, 4).some((frame) => frame.name === "main"));
  stop = await ide.go("next", { threadId: others.get("work-item 1 (at barrier)") });
  assert.deepEqual([stop.line, await ide.value("id")], [kernel.line("after"), "1"]);
  assert.ok("tile" in (await ide.locals()));
  stop = await ide.go("stepOut");
  assert.deepEqual([stop.reason, stop.source.path], ["step", host.path]);
  assert.equal(await ide.finish(), 0);
  assert.match(ide.output("stdout"), /out\[0\] = 14, out\[13\] = 20\n/);
});

testOnBoth("with a thread only for the work-item that stops, steps pass barriers and stops come in others", async (ide) => {
  await ide.runTo({ program, args: ["overrun"], check: "all", workItem: [13], workItemThreads: "focus" }, kernel, "store");
  const threaded = async () => (await ide.ask("clgdb/command", { command: "items" })).items.filter((it) => it.thread).map((it) => it.global_id[0]);
  assert.deepEqual(await threaded(), [13]);
  await ide.breakAt(kernel);
  for (const mark of ["barrier", "after", "result"]) assert.equal((await ide.go("next")).line, kernel.line(mark));
  assert.equal(await ide.value("value"), "20");
  await ide.type(`cl break reverse.cl:${kernel.line("result")} item 15`);
  await ide.go("continue");
  assert.deepEqual([await ide.value("value"), await threaded()], ["16", [13, 15]]);
  assert.equal((await ide.go("stepBack")).line, kernel.line("after"));
  await ide.go("next");
  assert.equal((await ide.go("stepOut")).source.path, host.path);
  assert.deepEqual([(await ide.go("continue")).text, await ide.value("i")], ["out-of-bounds", "32"]);
  assert.match(ide.output("stdout"), /out\[0\] = 14, out\[13\] = 20\n/);
});

testOnBoth("conditions, changed variables, log points, and a kernel in a string", async (ide) => {
  await ide.open({ program });
  await ide.breakAt(kernel, { at: "result", condition: "value == 20" });
  await ide.breakAt(host, { at: "literal", condition: "i == 21" }, "done");
  await ide.run();
  const scope = await ide.scope("Locals");
  assert.equal((await ide.children(scope)).id.value, "5");
  assert.equal(await ide.set(scope, "value", "-1"), "-1");
  const stop = await ide.go("continue");
  assert.deepEqual([stop.name, stop.line, await ide.value("i")], ["mark", host.line("literal"), "21"]);
  assert.equal((await ide.go("continue")).line, host.line("done"));
  assert.match(ide.output("stdout"), /out\[13\] = -1\n/);

  await ide.breakAt(host);
  await ide.breakAt(kernel, { at: "store", logMessage: "storing {value}" }, { at: "result", hitCondition: "11" });
  await ide.ask("restart");
  await ide.stopped();
  assert.deepEqual((await ide.ask("clgdb/workItem")).global_id, [10, 0, 0]);
  await ide.breakAt(kernel, { at: "store", logMessage: "storing {value}" });
  assert.equal(await ide.finish(), 0);
  // From the stop on, breakpoints see only the work-item in focus.
  assert.deepEqual(ide.output().match(/(?<=^storing )\d+/gm).map(Number), [...Array(16).keys()]);
});

const typed = new Source("typed.cl");

testOnBoth("a kernel's expressions are OpenCL C, and its local memory has a length", async (ide) => {
  const replay = path.join(FOLDER, "typed.sim");
  fs.writeFileSync(replay, "typed.cl\ntyped\n2 1 1\n2 1 1\n<size=32 float range=0:1:7>\n<size=12>\n<size=8>\n");
  await ide.runTo({ replay, workItem: [1] }, typed, "end");
  await ide.go("continue");
  for (const [expression, value] of [
    ["own->zw * 2", "(12, 14)"],
    ["TWICE(pair.y)", "4"],
    ["dot(*own, (float4)(1, 0, 0, 10))", "74"],
  ]) {
    assert.equal(await ide.value(expression), value);
  }
  await assert.rejects(ide.value("pair = (int2)(7, 8)"), /one lane at a time/);
  const scope = await ide.scope("Locals");
  const { tile, other } = await ide.children(scope);
  assert.deepEqual([tile.value, other.value, (await ide.values(tile))["[1]"]], ["3 x int", "2 x int", "5"]);
  assert.match(await ide.set(scope, "pair", "(int2)(7, -8)"), /^.7, -8.$/);
  await assert.rejects(ide.set(scope, "pair", "(1, 2, 3)"), /a list of 2 numbers/);
  const { pair, all } = await ide.children(scope);
  assert.deepEqual(await ide.values(pair), { x: "7", y: "-8" });
  assert.equal(await ide.set(pair, "y", "9"), "9");
  const second = (await ide.children(all))["[1]"];
  assert.deepEqual(await ide.values(second), { x: "4", y: "5", z: "6", w: "7" });
  assert.deepEqual([await ide.set(second, "z", "-1"), await ide.value("own->z", "hover")], ["-1", "-1"]);
});

const branches = new Source("branches.cl");

testOnBoth("going back stops at breakpoints, and is no hit", async (ide) => {
  const replay = path.join(FOLDER, "branches.sim");
  fs.writeFileSync(replay, "branches.cl\nbranches\n16 1 1\n8 1 1\n<size=64 int fill=-1>\n");
  await ide.runTo({ replay, workItem: [5] }, branches, "store");
  await ide.go("continue");
  await ide.breakAt(branches, "add");
  assert.deepEqual([(await ide.go("reverseContinue")).line, await ide.value("turn")], [branches.line("add"), "4"]);
  await ide.go("reverseContinue");
  await ide.go("next");
  await ide.breakAt(branches, { at: "add", hitCondition: "1" }, "store");
  assert.equal((await ide.go("stepBack")).line, branches.line("add"));
  assert.deepEqual([(await ide.go("continue")).line, await ide.value("turn")], [branches.line("add"), "4"]);
});

testOnBoth("each line has its work-items and values, and a buffer its changes", async (ide) => {
  const replay = path.join(FOLDER, "branches.sim");
  fs.writeFileSync(replay, "branches.cl\nbranches\n16 1 1\n8 1 1\n<size=64 int fill=-1>\n");
  await ide.runTo({ replay, workItem: [3], workItemThreads: "focus" }, branches, "store");
  const changes = (more) => ide.ask("clgdb/changes", { object: "out", ...more });
  assert.deepEqual([(await changes()).stops_ago, (await changes()).compared], [null, 0]);
  await ide.go("continue");
  const traced = await ide.ask("clgdb/command", { command: "lines" });
  const row = (mark) => {
    const { work_items, visits, variables } = traced.lines.find((it) => it.location.line === branches.line(mark));
    return [work_items, visits, variables.map((it) => `${it.name}${it.is_changed ? ":=" : "="}${it.value}`).join(" ")];
  };
  assert.deepEqual([traced.is_complete, traced.group_size], [true, 8]);
  assert.deepEqual(["id", "add", "helper", "odd", "shadow", "rare", "store"].map(row), [
    [8, 1, "id:=3"],
    [7, 3, "sum:=6 turn=2"],
    [7, 3, "n=2"],
    [4, 1, "id=3 sum=6 pair:=(3, 6)"],
    [4, 1, ""],
    [1, 0, ""],
    [8, 1, ""],
  ]);

  assert.deepEqual([(await changes()).stops_ago, (await changes()).total], [1, 0]);

  await ide.ask("clgdb/workItem", { id: [6] });
  await ide.stopped();
  const found = await changes();
  assert.deepEqual([found.stops_ago, found.compared, found.total], [1, 16, 3]);
  assert.deepEqual(found.changes.at(-1), { index: 5, before: -1, after: 20 });
  const indices = async (more) => (await changes(more)).changes.map((it) => it.index);
  assert.deepEqual(await indices({ start: 4, most: 1 }), [4]);
  assert.deepEqual(await indices({ rowLength: 2, columns: [1, 2] }), [3, 5]);
  assert.deepEqual(await indices({ rowLength: 4, block: [2, 2] }), [3, 4]);
  await ide.type("cl write out[15] 5");
  assert.match(await ide.type("cl changes out"), /4 of 16 elements changed since 1 stop ago.*\[15\] +-1 +5/s);

  const shown = async () => [...(await threadNames(ide)).keys()].filter((name) => name.startsWith("w"));
  assert.deepEqual(await shown(), ["work-item 6,0,0"]);
  await ide.ask("clgdb/workItem", { id: [12] });
  await ide.stopped();
  assert.deepEqual(await shown(), ["work-item 12,0,0"]);
  const events = ide.messages.map((it) => it.event).filter((it) => it === "continued" || it === "stopped");
  assert.deepEqual(events.slice(-2), ["continued", "stopped"]);
  assert.equal((await changes()).stops_ago, 1);
});

testOnBoth("a launch under way on the engine takes a new breakpoint, and can be paused", async (ide) => {
  const replay = path.join(FOLDER, "endless.sim");
  fs.writeFileSync(replay, "typed.cl\nendless\n1000000000000 1 1\n1 1 1\n");
  await ide.open({ replay, check: "none", initCommands: ["cl set work_item 999999999999"] });
  await ide.ask("configurationDone");
  await ide.printed("under way");
  await ide.breakAt(typed, "end");
  const stop = await ide.go("pause", { threadId: 0 });
  assert.deepEqual([stop.reason, stop.name], ["pause", "endless"]);
  assert.equal(ide.output().match(/Interrupted/g).length, 1);
});

testOnBoth("launches, watched elements and kernel findings stop", async (ide) => {
  await ide.open({ program, args: ["overrun"], check: "all" });
  await ide.ask("setExceptionBreakpoints", { filters: ["cl-findings", "cl-launches"] });
  let stop = await ide.run();
  assert.deepEqual([stop.reason, stop.line], ["breakpoint", kernel.line("first")]);
  await ide.ask("setExceptionBreakpoints", { filters: ["cl-findings"] });

  const { out } = await ide.locals();
  await ide.children(out);
  const { dataId } = await ide.ask("dataBreakpointInfo", { variablesReference: out.variablesReference, name: "[17]" });
  await ide.ask("setDataBreakpoints", { breakpoints: [{ dataId }] });
  assert.equal((await ide.go("continue")).reason, "data breakpoint");
  assert.deepEqual((await ide.ask("clgdb/workItem")).global_id, [17, 0, 0]);

  stop = await ide.go("continue");
  assert.deepEqual([stop.reason, stop.text, stop.line], ["exception", "out-of-bounds", host.line("literal")]);
  assert.equal(await ide.value("i"), "32");
  assert.match((await ide.ask("exceptionInfo", { threadId: ide.threadId })).description, /dots\[32\]/);
});

testOnBoth("a finding on the device stops in its work-item", async (ide) => {
  await ide.open({ program, args: ["overrun"], check: "out-of-bounds", settings: { on: "device" } });
  await ide.ask("setExceptionBreakpoints", { filters: ["cl-findings"] });
  const stop = await ide.run();
  assert.deepEqual([stop.reason, stop.text, stop.line], ["exception", "out-of-bounds", host.line("literal")]);
  assert.equal(await ide.value("i"), "32");
  await ide.printed("this is a copy of the launch");
});

testOnBoth("replay debugs a saved launch", async (ide) => {
  const replay = path.join(FOLDER, "reverse.sim");
  const values = "<size=32 range=0:1:7>\n<size=32 fill=0>\n<size=4> 3\n";
  fs.writeFileSync(replay, `reverse.cl\nreverse\n8 1 1\n8 1 1\n${values}`);
  await ide.open({ replay });
  assert.deepEqual([(await ide.run()).line, await ide.value("factor")], [kernel.line("first"), "3"]);
  assert.equal(await ide.finish(), 0);
});
