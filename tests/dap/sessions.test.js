// Each way to start and to end a session, and the program's input and output.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import test from "node:test";
import { Ide, testOn, testOnBoth } from "./support/ide.js";
import { CLGDB, FOLDER, Source, eventually } from "./support/programs.js";

const host = new Source("host.c");
const program = host.build();

testOnBoth("arguments, variables and input reach the program as they are", async (ide) => {
  const odd = `a 'b' "c" $HOME \`id\` \\ é\n> *`;
  const env = { PLAIN: `$x "é" \\ \`y\``, ODD: ` ${odd} `, EMPTY: "", HOME: null };
  await ide.open({ program, args: ["echo", odd, "", ...Object.keys(env)], env });
  await ide.ask("configurationDone");
  await ide.printed("\nin ");
  await ide.type(" typed é");
  await ide.type("^D");
  assert.equal(await ide.ended(), 7);
  const words = `[${odd}=unset][=unset][PLAIN=${env.PLAIN}][ODD=${env.ODD}][EMPTY=][HOME=unset]`;
  assert.equal(ide.output("stdout"), `${words}\nin ${FOLDER}\n`);
  assert.equal(ide.output("stderr"), "read  typed é\n");
});

testOnBoth("stopOnEntry, initCommands, stdin and restart", async (ide, kind) => {
  fs.writeFileSync(path.join(FOLDER, "input.txt"), "from a file\n");
  const initCommands = [kind === "gdb" ? "echo hello\\n" : "script print('hello')"];
  await ide.open({ program, stopOnEntry: true, initCommands });
  await ide.breakAt(host, "report");
  const stop = await ide.run();
  assert.deepEqual([stop.reason, stop.line], ["entry", host.line("main")]);
  await ide.printed("hello");
  await ide.ask("restart");
  assert.equal((await ide.stopped()).reason, "entry");
  assert.equal((await ide.go("continue")).line, host.line("report"));
  await ide.ask("restart", { arguments: { ...ide.fields, program, args: ["echo"], stdin: "input.txt" } });
  assert.equal(await ide.ended(), 7);
  assert.equal(ide.output("stderr"), "read from a file\n");
});

testOnBoth("the program can have the IDE's terminal", async (ide) => {
  let terminal;
  let shown = "";
  ide.on("request", (request) => {
    const script = "import pty, sys; pty.spawn(sys.argv[1:])";
    terminal = spawn("python3", ["-c", script, ...request.arguments.args]);
    terminal.stdout.on("data", (data) => (shown += data));
    terminal.stdin.write("by hand\n\x04");
  });
  await ide.open({ program, args: ["echo"], console: "integratedTerminal" });
  await ide.ask("configurationDone");
  assert.equal(await ide.ended(), 7);
  await eventually(() => terminal.exitCode !== null && shown.includes("read by hand"), () => shown);
});

testOnBoth("sourceMap finds sources that have moved", async (ide) => {
  const moved = path.join(FOLDER, "moved");
  execFileSync("cc", ["-g", `-fdebug-prefix-map=${FOLDER}=/built/here`, host.path, "-o", moved]);
  const stop = await ide.runTo({ program: moved, sourceMap: { "/built/here": FOLDER } }, host, "loop");
  assert.deepEqual([stop.source.path, stop.line], [host.path, host.line("loop")]);
});

testOnBoth("a folder that is reached through a link keeps its name, across an exec", async (ide) => {
  const cwd = path.join(FOLDER, `link for ${ide.fields.debugger}`);
  fs.symlinkSync(".", cwd);
  const linked = Object.assign(Object.create(host), { path: path.join(cwd, "host.c") });
  assert.equal((await ide.runTo({ program, cwd, args: ["exec"] }, linked, "loop")).source.path, linked.path);
});

testOnBoth("noDebug runs past breakpoints", async (ide) => {
  await ide.open({ program, noDebug: true });
  await ide.breakAt(host, "loop");
  await ide.ask("configurationDone");
  assert.equal(await ide.ended(), 7);
});

testOnBoth("an attached process goes on after the session", async (ide) => {
  const child = spawn(program, ["spin"]);
  try {
    await once(child.stdout, "data");
    await ide.open({ pid: String(child.pid) }, "attach");
    assert.match(ide.output(), /only host debugging works.*clgdb run/);
    await ide.ask("configurationDone");
    // Each change interrupts the program, the first ones while it loads its libraries.
    for (let turn = 0; turn < 6; turn++) await ide.breakAt(host, ...(turn % 2 ? [] : ["loop"]));
    await ide.breakAt(host, "spin");
    assert.equal((await ide.stopped()).line, host.line("spin"));
    await ide.type("spinning = 0");
    const exit = once(child, "exit");
    await ide.ask("disconnect");
    assert.deepEqual(await exit, [7, null]);
  } finally {
    child.kill("SIGKILL");
  }
});

testOnBoth("a core file can be looked at, and not run", async (ide) => {
  const coreFile = path.join(FOLDER, "core");
  const options = { cwd: FOLDER, stdio: "ignore" };
  execFileSync("gdb", ["-batch", "-ex", "run", "-ex", "gcore core", "--args", program, "crash"], options);
  await ide.open({ program, coreFile }, "attach");
  const stop = await ide.run();
  assert.deepEqual([stop.text, stop.line], ["SIGSEGV", host.line("crash")]);
  assert.equal(await ide.value("argc"), "2");
  await assert.rejects(ide.ask("continue", { threadId: ide.threadId }), /not being run/);
});

async function freePort() {
  const holder = net.createServer().listen(0, "127.0.0.1");
  await once(holder, "listening");
  const { port } = holder.address();
  await once(holder.close(), "close");
  return port;
}

testOnBoth("gdbServer debugs a program that a server holds", async (ide, kind) => {
  const port = await freePort();
  const [name, ...options] =
    kind === "gdb"
      ? ["gdbserver", "--once", "--no-startup-with-shell", `127.0.0.1:${port}`]
      : ["lldb-server-15", "gdbserver", `127.0.0.1:${port}`, "--"];
  const server = spawn(name, [...options, program, "spin"], { stdio: "ignore" });
  try {
    const listening = new RegExp(`:${port.toString(16).toUpperCase()} 0+:0000 0A`);
    await eventually(() => listening.test(fs.readFileSync("/proc/net/tcp", "utf8")), name);
    await ide.open({ program, gdbServer: `127.0.0.1:${port}` }, "attach");
    await ide.breakAt(host, "spin");
    assert.equal((await ide.run()).line, host.line("spin"));
    await ide.breakAt(host);
    for (let turn = 0; turn < 10; turn++) {
      await ide.ask("continue", { threadId: ide.threadId });
      assert.equal((await ide.go("pause")).reason, "pause");
    }
    await ide.ask("disconnect", { terminateDebuggee: true });
    await eventually(() => server.exitCode !== null, "the server's end");
  } finally {
    server.kill("SIGKILL");
  }
});

// `Ide.close` looks for processes that are left.
const ENDINGS = {
  disconnect: (ide) => ide.ask("disconnect"),
  terminate: (ide) => ide.ask("terminate").then(() => ide.event("terminated")),
  "the end of the input": () => {},
  SIGTERM: (ide) => ide.server.kill() && ide.exit,
};
for (const [name, end] of Object.entries(ENDINGS)) {
  testOn(name === "disconnect" ? ["gdb", "lldb"] : ["gdb"], `${name} ends the program and its child`, async (ide) => {
    await ide.open({ program, args: ["fork"] });
    await ide.ask("configurationDone");
    await ide.printed("spinning");
    await end(ide);
  });
}

testOnBoth("terminate lets the program clean up, whether it runs or not, and the program may refuse", async (ide) => {
  await ide.runTo({ program, args: ["tidy"] }, host, "spin");
  await ide.breakAt(host);
  await ide.ask("terminate");
  assert.equal(await ide.ended(), 7);
  await ide.ask("restart");
  await ide.printed("cleaned up\nspinning", "stdout");
  await ide.ask("terminate");
  assert.equal(await ide.ended(), 7);
  await ide.ask("restart", { arguments: { ...ide.fields, program, args: ["tidy", "never"] } });
  await ide.printed("spinning\ncleaned up\nspinning\ncleaned up\nspinning", "stdout");
  await ide.ask("terminate");
  await ide.breakAt(host, "spin");
  assert.equal((await ide.stopped()).line, host.line("spin"));
});

test("a session can come over a loopback port", async () => {
  const ide = new Ide({}, [CLGDB, "dap", "--port", "0"]);
  const [, port] = await eventually(() => ide.errors.match(/listening on 127\.0\.0\.1:(\d+)\n/), "the port");
  const socket = net.connect(Number(port), "127.0.0.1");
  ide.connect(socket, socket);
  try {
    assert.equal((await ide.runTo({ program }, host, "loop")).name, "count");
  } finally {
    socket.end();
    await ide.close();
  }
});
