// A client that acts as an IDE does, in verbs that keep the tests short.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import test from "node:test";
import { DebugClient } from "@vscode/debugadapter-testsupport";
import { BUILD, CLGDB, eventually, processesWith } from "./programs.js";
import { violation } from "./schema.js";

export class Ide extends DebugClient {
  messages = [];
  /** The events that no test has waited for yet. */
  events = [];
  errors = "";
  mark = randomUUID();

  constructor(fields = {}, command = [CLGDB, "dap"]) {
    super();
    this.fields = fields;
    // No locale is the hardest case for the accents in the programs' paths.
    const env = { ...process.env, LC_ALL: "C", TEST_MARK: this.mark, _CLGDB_BUILD: BUILD };
    this.server = spawn(command[0], command.slice(1), { env });
    this.server.stderr.on("data", (data) => (this.errors += data));
    this.server.stdin.on("error", () => {});
    this.exit = once(this.server, "close");
    this.connect(this.server.stdout, this.server.stdin);
  }

  dispatch(text) {
    const message = JSON.parse(text);
    if (process.env.TEST_TRACE) console.log(text.slice(0, 1000));
    this.messages.push(message);
    if (message.type === "event") this.events.push(message);
    if (message.type === "request") this.emit("request", message);
    else super.dispatch(text);
    this.emit("message");
  }

  /** Gives the response's body. */
  async ask(command, fields) {
    return (await this.#inTime(this.send(command, fields), `a response to ${command}`)).body;
  }

  /** Takes the next event with one of these names. */
  async event(...names) {
    for (;;) {
      const index = this.events.findIndex((event) => names.includes(event.event));
      if (index >= 0) return this.events.splice(index, 1)[0];
      await this.#inTime(once(this, "message"), names.join(" or "));
    }
  }

  #inTime(promise, what) {
    let timer;
    const fail = (reject) => reject(new Error(`waited in vain for ${what}\n${this.output()}${this.errors}`));
    const late = new Promise((_, reject) => (timer = setTimeout(fail, 60_000, reject)));
    return Promise.race([promise, late]).finally(() => clearTimeout(timer));
  }

  bodies(event) {
    return this.messages.filter((message) => message.event === event).map((message) => message.body);
  }

  output(category) {
    const wanted = this.bodies("output").filter((body) => !category || body.category === category);
    return wanted.map((body) => body.output).join("");
  }

  printed(text, category) {
    return eventually(() => this.output(category).includes(text), () => `"${text}" in ${this.output()}`);
  }

  async open(fields, request = "launch") {
    const abilities = { supportsRunInTerminalRequest: true, supportsInvalidatedEvent: true };
    await this.ask("initialize", { adapterID: "clgdb", pathFormat: "path", ...abilities });
    await this.ask(request, { ...this.fields, ...fields });
    await this.event("initialized");
  }

  /** Each breakpoint is a line's mark, or the protocol's fields with `at` for that mark. */
  async breakAt(source, ...wishes) {
    const fields = wishes.map((it) => (typeof it === "string" ? { at: it } : it));
    const breakpoints = fields.map(({ at, ...rest }) => ({ line: source.line(at), ...rest }));
    return (await this.ask("setBreakpoints", { source: { path: source.path }, breakpoints })).breakpoints;
  }

  /** Ends the configuration, and gives the first stop. */
  async run() {
    await this.ask("configurationDone");
    return this.stopped();
  }

  async runTo(fields, source, ...wishes) {
    await this.open(fields);
    await this.breakAt(source, ...wishes);
    return this.run();
  }

  /** Gives the next stop's fields, with those of its top frame. */
  async stopped() {
    const { event, body } = await this.event("stopped", "terminated");
    assert.equal(event, "stopped", this.output());
    this.threadId = body.threadId;
    [this.frame] = await this.frames();
    return { ...this.frame, ...body };
  }

  /** Sends `continue`, `next` or the like, and gives the stop. */
  async go(command, fields) {
    await this.ask(command, { threadId: this.threadId, ...fields });
    return this.stopped();
  }

  /** Gives the exit code. */
  async ended() {
    assert.equal((await this.event("stopped", "terminated")).event, "terminated", this.output());
    return this.bodies("exited").at(-1)?.exitCode;
  }

  async finish() {
    await this.ask("continue", { threadId: this.threadId });
    return this.ended();
  }

  async frames(threadId = this.threadId) {
    return (await this.ask("stackTrace", { threadId, levels: 20 })).stackFrames;
  }

  async scope(name, frame = this.frame) {
    return (await this.ask("scopes", { frameId: frame.id })).scopes.find((scope) => scope.name === name);
  }

  /** The children of a scope or a variable, by name. */
  async children(parent, page = {}) {
    const { variables } = await this.ask("variables", { variablesReference: parent.variablesReference, ...page });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async values(parent, page) {
    return Object.fromEntries(Object.values(await this.children(parent, page)).map((it) => [it.name, it.value]));
  }

  async locals(frame) {
    return this.children(await this.scope("Locals", frame));
  }

  async set(parent, name, value) {
    return (await this.ask("setVariable", { variablesReference: parent.variablesReference, name, value })).value;
  }

  async value(expression, context = "watch") {
    return (await this.ask("evaluate", { expression, context, frameId: this.frame?.id })).result;
  }

  /** Types a line in the debug console. */
  type(line) {
    return this.value(line, "repl");
  }

  /** Ends the session, and checks that it kept to the protocol and left nothing behind. */
  async close() {
    this.server.stdin.end();
    await this.#inTime(this.exit, "the server's end");
    const left = () => processesWith(this.mark);
    await eventually(() => left().length === 0, () => `the end of the processes ${left()}`, 10);
    assert.deepEqual(this.messages.map(violation).filter(Boolean), []);
    assert.deepEqual(this.messages.map((it) => it.seq), this.messages.map((_, index) => index + 1));
    assert.doesNotMatch(this.output() + this.errors, /Traceback|Python Exception|panicked/);
  }
}

/** Runs a test with a new server, on the debuggers named. */
export function testOn(debuggers, name, body) {
  for (const kind of debuggers) {
    test(`${name} (${kind})`, async () => {
      const ide = new Ide({ debugger: kind, debuggerPath: process.env[`TEST_${kind.toUpperCase()}`] });
      try {
        await body(ide, kind);
      } finally {
        await ide.close();
      }
    });
  }
}

export const testOnBoth = (name, body) => testOn(["gdb", "lldb"], name, body);
