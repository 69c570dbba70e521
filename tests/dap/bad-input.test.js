// What goes wrong gets a message that names the cause, and never a hang.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { testOn, testOnBoth } from "./support/ide.js";
import { FOLDER, Source, processesWith } from "./support/programs.js";
import { violation } from "./support/schema.js";

const host = new Source("host.c");
const program = host.build();

testOn(["gdb"], "a wrong field is named, and the session goes on", async (ide) => {
  await ide.ask("initialize", { adapterID: "clgdb" });
  for (const [fields, cause] of [
    [{ progam: program }, /`program` is missing.*`progam`; did you mean `program`/],
    [{ program: path.join(FOLDER, "absent") }, /`program`: .*absent: No such file/],
    [{ program: FOLDER }, /is a folder/],
    [{ program, args: "a b" }, /`args` is wrong.*expected a sequence/],
    [{ program, args: [1] }, /`args\[0\]` is wrong/],
    [{ program, cwd: program }, /`cwd` is not a folder/],
    [{ program, debugger: "dbx" }, /`debugger` is wrong.*`gdb` or `lldb`/],
    [{ program, debuggerPath: path.join(FOLDER, "absent") }, /cannot run .*absent/],
    [{ program, debuggerPath: "/bin/false" }, /gdb did not load clgdb .*status 1/],
    [{ program, check: "raec" }, /`check`: .*raec/],
    [{ program, workItem: [-1] }, /`workItem\[0\]` is wrong/],
    [{ program, settings: { treads: 1 } }, /did you mean `threads`/],
    [{ program, env: { "A B": "" } }, /not a variable's name/],
    [{ program, gdbServer: "| true" }, /not HOST:PORT/],
    [{ pid: "first" }, /not a process id/],
    [{ program, initCommands: ["frobnicate"] }, /`initCommands`: frobnicate: Undefined command/],
  ]) {
    await assert.rejects(ide.ask("launch", fields), cause);
  }
  await assert.rejects(ide.ask("attach", { program }), /needs `pid`, `coreFile` or `gdbServer`/);
  await assert.rejects(ide.ask("next", { threadId: 1 }), /there is no program/);
  await assert.rejects(ide.ask("frobnicate"), /does not know the request/);
  await ide.ask("launch", { program, stopOnEntyr: true });
  assert.match(ide.output(), /did you mean `stopOnEntry`/);
  await ide.ask("configurationDone");
  assert.equal(await ide.ended(), 7);
});

testOnBoth("a file that cannot be run", async (ide) => {
  const script = path.join(FOLDER, "script.sh");
  fs.writeFileSync(script, "#!/bin/sh\n", { mode: 0o700 });
  await assert.rejects(ide.open({ program: script }), /cannot load the program; for a script/);
  const locked = path.join(FOLDER, "not executable");
  fs.copyFileSync(program, locked);
  fs.chmodSync(locked, 0o600);
  await assert.rejects(ide.open({ program: locked }), /not executable$/);
});

testOn(["gdb"], "a malformed message is reported, and a broken header ends the session", async (ide) => {
  ide.server.stdin.write("Content-Length: 5\r\n\r\n{oops");
  ide.server.stdin.write('Content-Length: 18\r\n\r\n{"type":"request"}');
  await ide.runTo({ program }, host, "loop");
  assert.equal(ide.output().match(/a malformed message was ignored/g).length, 2);
  await assert.rejects(ide.ask("stackTrace", { threadId: "main" }), /`threadId` is wrong/);
  await assert.rejects(ide.ask("stackTrace", { threadId: 1 }), /there is no thread 1/);
  ide.server.stdin.write("Content-Length: many\r\n\r\n");
  assert.deepEqual(await ide.exit, [2, null]);
  assert.match(ide.errors, /"many" is not a length/);
});

testOnBoth("a debugger that dies ends the session", async (ide) => {
  await ide.open({ program, args: ["spin"] });
  await ide.ask("configurationDone");
  await ide.printed("spinning");
  const isDebugger = (id) => fs.readFileSync(`/proc/${id}/status`, "utf8").includes(`PPid:\t${ide.server.pid}\n`);
  process.kill(Number(processesWith(ide.mark).find(isDebugger)), "SIGKILL");
  await ide.event("terminated");
  assert.match(ide.output("important"), /was killed by signal 9/);
  await assert.rejects(ide.frames(1), /the program has ended/);
});

test("the check of the schema sees a missing, a mistyped and an unknown field", () => {
  const stopped = (body) => violation({ seq: 1, type: "event", event: "stopped", body });
  assert.equal(stopped({ reason: "step" }), undefined);
  for (const body of [{}, { reason: "step", threadId: 1.5 }, { reason: "step", thread: 1 }]) {
    assert.ok(stopped(body));
  }
});
