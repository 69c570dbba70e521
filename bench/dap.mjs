// Times clgdb dap as an IDE uses it: steps in a group of 256, and pages of a buffer of 256 MiB.
// Run `node bench/dap.mjs [gdb] [lldb]` after `cargo build --release` and `scripts/setup --tests`, on a quiet machine.
import assert from "node:assert/strict";
import path from "node:path";
import { Ide } from "../tests/dap/support/ide.js";
import { ROOT, Source } from "../tests/dap/support/programs.js";

const source = new Source(path.join(ROOT, "bench/dap.c"));
const program = source.build("-lOpenCL");

async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function report(name, times) {
  times.sort((a, b) => a - b);
  const [median, most] = [times[times.length >> 1], times.at(-1)].map((time) => time.toFixed(0).padStart(5));
  console.log(`  ${name.padEnd(44)} median ${median} ms, at most ${most} ms`);
}

async function repeat(name, count, work) {
  const times = [];
  for (let turn = 0; turn < count; turn++) times.push(await milliseconds(() => work(turn)));
  report(name, times);
}

async function timePages(ide) {
  const { data } = await ide.locals();
  await repeat("a page of 100 elements as variables", 21, async (turn) => {
    const start = turn * 3_000_000 + 7;
    const page = await ide.values(data, { filter: "indexed", start, count: 100 });
    assert.equal(page[`[${start}]`], "7");
  });
  await repeat("a page of 4,096 elements, clgdb/elements", 21, (turn) =>
    ide.ask("clgdb/elements", { object: "data", start: turn * 3_000_000, count: 4096 }),
  );
  await repeat("all of it in 256 x 256, clgdb/overview", 3, () =>
    ide.ask("clgdb/overview", { object: "data", rowLength: 8192, width: 256, height: 256 }),
  );
}

/** Each step is followed by the requests for the stack, the threads, the scopes and the locals. */
async function timeSteps(ide) {
  const [plain, overBarriers] = [[], []];
  for (let step = 0; step < 60; step++) {
    const isAtBarrier = [1, 4].includes(ide.frame.line - source.line("kernel"));
    const time = await milliseconds(async () => {
      await ide.go("next");
      assert.ok((await ide.ask("threads")).threads.length > 256);
      assert.equal((await ide.locals()).id.value, "100");
    });
    (isAtBarrier ? overBarriers : plain).push(time);
  }
  report("a step, with stack, threads and variables", plain);
  report("the same over a barrier", overBarriers);
}

for (const kind of process.argv.length > 2 ? process.argv.slice(2) : ["gdb", "lldb"]) {
  console.log(kind);
  const ide = new Ide({ debugger: kind });
  try {
    await ide.runTo({ program, workItem: [100] }, source, "host", "kernel");
    await timePages(ide);
    await ide.go("continue");
    await ide.breakAt(source);
    await timeSteps(ide);
  } finally {
    await ide.close();
  }
}
