// What the editor shows in and beside a kernel, and the switch for kernel checks.
import assert from "node:assert/strict";
import { test } from "node:test";

import { hasKernelChecks, withKernelChecks } from "../src/common/checks";
import { expressionAt } from "../src/common/expressions";
import { shareText, valuesText } from "../src/common/lines";
import { originRows, runText } from "../src/common/past";
import type { RunDifference } from "../src/common/protocol";

test("a hover takes a name with its owners and lanes, and nothing that has an effect", () => {
  const hovered = (marked: string) => {
    const line = marked.replace("|", "");
    const found = expressionAt(line, marked.indexOf("|"));
    return found && line.slice(...found);
  };
  const cases = {
    "a = 2*|v.z;": "v.z",
    "a = v.|z;": "v.z",
    "|own->at.x": "own",
    "own->a|t.xy": "own->at.xy",
    "f(all[get_global_id(0)][j + 1].|mass)": "all[get_global_id(0)][j + 1].mass",
    "all[i++].|x": undefined,
    "f(v).|x": undefined,
    "|dot(a, b)": undefined,
    "1.|5f": undefined,
    "x; // |v": undefined,
  };
  for (const [marked, expression] of Object.entries(cases)) assert.equal(hovered(marked), expression, marked);
});

test("beside a line, what it set comes first, and no value is cut short", () => {
  const variable = (name: string, value: string, is_changed = false) => ({ name, value, is_changed, type: "int" });
  const variables = [variable("i", "2"), variable("sum", "6", true), variable("wide", "1".repeat(99))];
  const line = { location: { file: "k.cl", line: 1 }, work_items: 7, visits: 3, variables };
  assert.equal(valuesText(line), "×3  sum = 6, i = 2, wide = …");
  assert.deepEqual([true, false].map((is_complete) => shareText(line, { group_size: 8, is_complete, lines: [] })), ["7/8", "7+/8"]);
});

test("the switch adds kernel checks to a configuration's own", () => {
  const given = [undefined, "none", "no-leak", ["host", "no-data-race"], "all,no-kernel"];
  assert.deepEqual(given.map(hasKernelChecks), given.map(() => false));
  assert.deepEqual(given.map(withKernelChecks), ["kernel,host", "kernel", "host,kernel,no-leak", "kernel,host,no-data-race", "kernel,all"]);
  assert.equal(withKernelChecks("all,no-data-race"), "all,no-data-race");
});

test("an origin leads on to its sources, and each run's side has its own values", () => {
  const line = { location: { file: "/a/k.cl", line: 4 }, text: "out[i] = in[j];" };
  const command = { number: 7, title: "launch 1 of copy", caller: null, objects: [], missing: null };
  const item = { global_id: [3, 0, 0] as [number, number, number], name: "work-item 3" };
  const sources = [{ name: "in@7[5]", value: "2", line }];
  const origin = { element: "out[3]", value: "2", command, work_item: item, line, visit: 1, variables: [], sources, source_count: 1, notes: [] };
  assert.deepEqual(originRows(origin, "out[3]").map((row) => row.ask), [undefined, "out[3] go", "in@7[5]"]);
  const divergence = { work_item: item, kind: "write", lines: [line, null], names: ["j", null], values: ["5", null] };
  const found: unknown = { agree: false, compared: 2, commands: [command, command], results: [], earlier: [], divergence, extra: [[], []], notes: [] };
  assert.match(runText(found as RunDifference, 0), /k\.cl:4: out\[i\] = in\[j\];\n {2}j = 5/);
  assert.match(runText(found as RunDifference, 1), /no such step/);
});
