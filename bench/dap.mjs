// Times clgdb dap as an IDE uses it: steps in groups of 256 and 1,024, and pages of a buffer of 256 MiB.
// Run `node bench/dap.mjs [gdb] [lldb]` after `cargo build --release` and `scripts/setup --tests`, on a quiet machine.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Ide } from "../tests/dap/support/ide.js";
import { ROOT, Source, processesWith } from "../tests/dap/support/programs.js";

const source = new Source(path.join(ROOT, "bench/dap.c"));
const program = source.build("-lOpenCL");

/** The milliseconds of CPU time that the server, the debugger and the program have used. */
function cpuTime(ide) {
  const ticks = (id) => fs.readFileSync(`/proc/${id}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 13);
  return 10 * processesWith(ide.mark).flatMap(ticks).reduce((sum, count) => sum + Number(count), 0);
}

async function repeat(ide, name, count, work) {
  const [times, cpuBefore] = [[], cpuTime(ide)];
  for (let turn = 0; turn < count; turn++) {
    const start = performance.now();
    await work(turn);
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  const figures = [times[count >> 1], times.at(-1), (cpuTime(ide) - cpuBefore) / count];
  const [median, most, cpu] = figures.map((time) => time.toFixed(0).padStart(5));
  console.log(`  ${name.padEnd(42)} median ${median} ms, at most ${most} ms, mean CPU ${cpu} ms`);
}

async function timePages(ide) {
  const { data } = await ide.locals();
  await repeat(ide, "a page of 100 elements as variables", 21, async (turn) => {
    const start = turn * 3_000_000 + 7;
    const page = await ide.values(data, { filter: "indexed", start, count: 100 });
    assert.equal(page[`[${start}]`], "7");
  });
  await repeat(ide, "a page of 4,096 elements, clgdb/elements", 21, (turn) =>
    ide.ask("clgdb/elements", { object: "data", start: turn * 3_000_000, count: 4096 }),
  );
  await repeat(ide, "50 x 40 elements of a matrix 8,192 wide", 21, (turn) => {
    const rows = { start: turn * 300 * 8192, count: 50 * 8192, rowLength: 8192 };
    return ide.ask("clgdb/elements", { object: "data", ...rows, columns: [4000, 4040] });
  });
  // Unoptimised, this takes many seconds.
  if (process.env.TEST_PROFILE === "debug") return;
  await repeat(ide, "all of it in 256 x 256, clgdb/overview", 3, () =>
    ide.ask("clgdb/overview", { object: "data", rowLength: 8192, width: 256, height: 256 }),
  );
}

/** A third of the steps cross a barrier. Each is followed by what an IDE asks for. */
function timeSteps(ide, size) {
  return repeat(ide, `a step in a group of ${size}`, 30, async () => {
    await ide.go("next");
    assert.ok((await ide.ask("threads")).threads.some(({ name }) => name === "work-item 100"));
    assert.equal((await ide.locals()).id.value, "100");
  });
}

for (const kind of process.argv.length > 2 ? process.argv.slice(2) : ["gdb", "lldb"]) {
  console.log(kind);
  for (const size of [256, 1024]) {
    const ide = new Ide({ debugger: kind, workItemThreads: "focus" });
    try {
      await ide.runTo({ program, args: [String(size)], workItem: [100] }, source, "host", "kernel");
      if (size === 256) await timePages(ide);
      await ide.go("continue");
      await ide.breakAt(source);
      await timeSteps(ide, size);
    } finally {
      await ide.close();
    }
  }
}
