// Breakpoints, stepping and pausing in the host's code.
import assert from "node:assert/strict";
import { testOnBoth } from "./support/ide.js";
import { Source } from "./support/programs.js";

const host = new Source("host.c");
const program = host.build();

testOnBoth("a line breakpoint, then steps in, out and over", async (ide) => {
  await ide.open({ program });
  const [placed] = await ide.breakAt(host, "loop");
  assert.deepEqual([placed.verified, placed.line], [true, host.line("loop")]);
  let stop = await ide.run();
  assert.deepEqual([stop.reason, stop.hitBreakpointIds, stop.source.path], ["breakpoint", [placed.id], host.path]);
  await ide.go("continue");
  await ide.go("continue");
  await ide.breakAt(host);

  stop = await ide.go("stepIn");
  assert.deepEqual([stop.reason, stop.line], ["step", host.line("square")]);
  const frames = await ide.frames();
  assert.deepEqual(frames.slice(0, 3).map((frame) => frame.name), ["square", "count", "main"]);
  assert.equal((await ide.locals(frames[1])).i.value, "2");
  const page = await ide.ask("stackTrace", { threadId: ide.threadId, startFrame: 1, levels: 1 });
  assert.deepEqual(page.stackFrames.map((frame) => frame.name), ["count"]);

  assert.equal((await ide.go("stepOut")).name, "count");
  assert.equal((await ide.locals())["(returned)"].value, "4");
  stop = await ide.go("next");
  assert.equal(stop.line, host.line("add"));
  const moved = await ide.go("next", { granularity: "instruction" });
  assert.equal(moved.line, stop.line);
  assert.notEqual(moved.instructionPointerReference, stop.instructionPointerReference);
  assert.deepEqual(await ide.ask("scopes", { frameId: stop.id }), { scopes: [] });
  await assert.rejects(ide.ask("evaluate", { expression: "i", frameId: stop.id }), /has moved on/);
  await assert.rejects(ide.ask("scopes", { frameId: 9999 }), /no frame or variable of this stop/);
  await assert.rejects(ide.ask("stepBack", { threadId: ide.threadId }), /not stopped in a kernel|no command/);
  assert.equal(await ide.finish(), 7);
  assert.match(ide.output("stdout"), /^total 45, x 3/);
});

testOnBoth("conditions, hit counts, log messages and functions", async (ide) => {
  await ide.open({ program });
  const placed = await ide.breakAt(
    host,
    { at: "loop", condition: "i == 2 && text[0] == 'c'" },
    { at: "add", hitCondition: "5" },
    { at: "square", logMessage: 'n is {n}, "100%" {nothing}', condition: "n > 2", hitCondition: "% 2" },
    { at: "report", hitCondition: "often" },
  );
  assert.deepEqual(placed.map((it) => it.verified), [true, true, true, false]);
  assert.match(placed[3].message, /'often' is not a hit count/);
  await ide.ask("setFunctionBreakpoints", { breakpoints: [{ name: "count" }] });
  const stop = await ide.run();
  assert.deepEqual([stop.reason, stop.name], ["function breakpoint", "count"]);
  assert.deepEqual([(await ide.go("continue")).line, await ide.value("i")], [host.line("loop"), "2"]);
  assert.deepEqual([(await ide.go("continue")).line, await ide.value("i")], [host.line("add"), "4"]);
  assert.equal(await ide.finish(), 7);
  assert.deepEqual(ide.output("console").match(/^n is \d, "100%" </gm).map((line) => line[5]), ["4", "6", "8"]);
});

testOnBoth("a data breakpoint stops at a write", async (ide) => {
  await ide.runTo({ program }, host, "main");
  const globals = await ide.scope("Globals");
  await ide.children(globals);
  const { dataId } = await ide.ask("dataBreakpointInfo", { ...globals, name: "total" });
  await ide.ask("setDataBreakpoints", { breakpoints: [{ dataId, condition: "total > 5" }] });
  assert.deepEqual([(await ide.go("continue")).reason, await ide.value("total")], ["data breakpoint", "6"]);
  assert.equal((await ide.ask("dataBreakpointInfo", { name: "1 + 1", frameId: ide.frame.id })).dataId, null);
  await ide.ask("setDataBreakpoints", { breakpoints: [] });
  assert.equal(await ide.finish(), 7);
});

testOnBoth("a running program can be paused though it blocks signals, and takes new breakpoints", async (ide) => {
  await ide.open({ program, args: ["deaf"] });
  await ide.ask("configurationDone");
  await ide.printed("spinning");
  const { threads } = await ide.ask("threads");
  await assert.rejects(ide.frames(threads[0].id), /notStopped/);
  await ide.breakAt(host, "report");
  await ide.ask("pause", { threadId: threads[0].id });
  assert.equal((await ide.stopped()).reason, "pause");
  await ide.ask("continue", { threadId: ide.threadId });
  await ide.breakAt(host, "spin");
  assert.equal((await ide.stopped()).line, host.line("spin"));
  await ide.breakAt(host);
  await ide.type("spinning = 0");
  assert.equal(await ide.finish(), 7);
  assert.doesNotMatch(ide.output("console"), /SIGSTOP|host\.c/);
});

testOnBoth("the debugger's own commands move the program too", async (ide) => {
  await ide.runTo({ program, args: ["spin"] }, host, "main");
  assert.match(await ide.type("bt"), /main/);
  await assert.rejects(ide.type("n"), /n["']/);
  await ide.type("`next");
  assert.equal((await ide.stopped()).line, host.line("main") + 1);
  const endless = ide.type("continue");
  await ide.event("continued");
  assert.equal((await ide.go("pause")).reason, "pause");
  await endless;

  const call = assert.rejects(ide.value("spin()"), /it was interrupted/);
  await ide.ask("pause", { threadId: ide.threadId });
  await call;
});

testOnBoth("a crash stops as an exception", async (ide) => {
  await ide.open({ program, args: ["crash"] });
  const stop = await ide.run();
  assert.deepEqual([stop.reason, stop.line], ["exception", host.line("crash")]);
  assert.equal((await ide.ask("exceptionInfo", { threadId: ide.threadId })).exceptionId, "SIGSEGV");
  assert.notEqual(await ide.finish(), 0);
});
