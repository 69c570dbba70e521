// Variables, expressions and memory in the host's code.
import assert from "node:assert/strict";
import { testOnBoth } from "./support/ide.js";
import { Source } from "./support/programs.js";

const host = new Source("host.c");
const program = host.build();

testOnBoth("variables open, page and change", async (ide) => {
  await ide.runTo({ program }, host, "report");
  const locals = await ide.locals();
  assert.deepEqual(Object.keys(locals).sort(), ["corner", "pointer", "text"]);
  assert.equal(locals.corner.value, "{x = 3, y = 4, low = 1, high = 2}");
  assert.match(locals.text.value, /"café \\"quoted\\""/);
  const members = await ide.children(locals.pointer);
  assert.deepEqual([members.y.value, members.y.type, members.y.evaluateName], ["4", "int", "pointer->y"]);

  const { squares } = await ide.children(await ide.scope("Globals"));
  assert.equal(squares.indexedVariables, 1_000_000);
  const last = await ide.values(squares, { filter: "indexed", start: 999_998, count: 100 });
  assert.deepEqual(last, { "[999998]": "64", "[999999]": "81" });
  const ranges = await ide.children(squares);
  assert.equal((await ide.values(ranges["[999000..999999]"]))["[999993]"], "9");
  assert.ok((await ide.values(await ide.scope("Registers"))).rip);

  assert.equal(await ide.set(locals.pointer, "x", "total + 1"), "46");
  assert.equal(await ide.set(locals.pointer, "high", "9"), "9");
  assert.equal((await ide.values(locals.corner)).x, "46");
  await assert.rejects(ide.set(locals.pointer, "x", "nothing"), /nothing/);
  await ide.finish();
  assert.match(ide.output("stdout"), /x 46, bits 1 9/);
});

testOnBoth("expressions, hovers, completions and memory", async (ide) => {
  await ide.runTo({ program }, host, "report");
  assert.equal(await ide.value("square(corner.y) - 1"), "15");
  assert.equal(await ide.value("pointer->x", "hover"), "3");
  await assert.rejects(ide.value("square(2)", "hover"));
  await assert.rejects(ide.value('1"\n-gdb-exit\nquit'));

  const complete = async (text) => {
    const { targets } = await ide.ask("completions", { text, column: text.length + 1, frameId: ide.frame.id });
    return targets.map(({ label, start, length }) => text.slice(0, start - 1) + label + text.slice(start - 1 + length));
  };
  assert.deepEqual(await complete("1 + cor"), ["1 + corner"]);
  assert.deepEqual(await complete("pointer->h"), ["pointer->high"]);
  assert.deepEqual(await complete("cl info buf"), ["cl info buffers"]);
  assert.ok((await complete("`thre")).includes("`thread"));

  const { memoryReference } = (await ide.locals()).corner;
  const read = await ide.ask("readMemory", { memoryReference, offset: 4, count: 4 });
  assert.deepEqual([...Buffer.from(read.data, "base64")], [4, 0, 0, 0]);
  await ide.ask("writeMemory", { memoryReference, data: Buffer.from([8]).toString("base64") });
  assert.equal(await ide.value("corner.x"), "8");
  assert.equal((await ide.ask("readMemory", { memoryReference: "0x0", count: 16 })).unreadableBytes, 16);
  const plenty = (await ide.ask("evaluate", { expression: "&plenty[0]", frameId: ide.frame.id })).memoryReference;
  const long = await ide.ask("readMemory", { memoryReference: plenty, count: 17 << 20 });
  assert.deepEqual([Buffer.from(long.data, "base64").length, long.unreadableBytes], [17 << 20, 0]);
});

const containers = new Source("containers.cpp");
const cppProgram = containers.build();

testOnBoth("C++ containers, base classes and hidden names", async (ide, kind) => {
  // A gdb from elsewhere does not look where the system keeps libstdc++'s printers.
  const lists = kind === "gdb" ? ["scripts-directory", "safe-path"] : [];
  const initCommands = lists.map((list) => `add-auto-load-${list} /usr/share/gdb/auto-load`);
  await ide.runTo({ program: cppProgram, initCommands }, containers, "end");
  const locals = await ide.locals();
  assert.equal(locals.numbers.indexedVariables, 100_000);
  assert.deepEqual(await ide.values(locals.numbers, { start: 99_999, count: 1 }), { "[99999]": "9" });
  assert.equal(locals.name.value, '"clgdb"');
  assert.match(Object.values(await ide.values(locals.pairs))[0], /10/);
  assert.deepEqual(await ide.values(locals.reference), { inherited: "1", own: "2" });
  assert.deepEqual([locals.twice.value, locals["twice (outer scope)"].value], ["2", "1"]);
});
