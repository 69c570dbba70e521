// The logic behind the views: values, reads, scrolling and shading.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Axis } from "../src/common/axis";
import { comparisonOf } from "../src/common/comparison";
import type { Overview } from "../src/common/protocol";
import { Seen } from "../src/common/seen";
import { cellOf, elementAt, fraction, heat, MOST_SUMMED, partAround, RAMP, usefulEnds } from "../src/common/shading";
import { isNonfinite, lanes, parseId, parseIndex, show } from "../src/common/values";

test("vectors and structs read as in C, and a NaN is found in any lane", () => {
  const body = { mass: 1.5, at: [0, "nan"] };
  assert.equal(show(body, "Body"), "{mass = 1.5, at = (0, nan)}");
  assert.deepEqual(lanes(body).map(([path]) => path), [".mass", ".at[0]", ".at[1]"]);
  assert.deepEqual([body, [1, 2], "-inf", "18446744073709551615"].map(isNonfinite), [true, false, true, false]);
});

test("a number has the digits of its type, and no more", () => {
  assert.equal(show(["-9223372036854775807", 1], "long2"), "(-9223372036854775807, 1)");
  assert.equal(show([1 / 3, 123456.5, 123456], "float3", true), "(0.3333, 1.235e+5, 123456)");
  assert.equal(show(1e17, "double"), "1e+17");
  assert.equal(show(4.1749000000000004e-41, "float"), "4.1749e-41");
});

test("ids and indices are read as people type them", () => {
  assert.deepEqual(["5", " (5, 2) ", "[1 2 3]"].map(parseId), [[5, 0, 0], [5, 2, 0], [1, 2, 3]]);
  for (const bad of ["", "-1", "1,2,3,4", "1.5", "5,"]) assert.equal(parseId(bad), undefined);
  assert.deepEqual(["70", "3,2", "64,0"].map((text) => parseIndex(text, 64)), [70, 131, undefined]);
});

test("one read gives what is in view of a matrix, and little more", () => {
  const [seen, rowLength, total] = [new Seen(), 8192, 2 ** 26 - 5];
  const inView = [100 * rowLength + 4000, 117 * rowLength + 4007];
  const window = seen.missing(inView, rowLength, total);
  assert.deepEqual(window, { start: 84 * rowLength, count: 50 * rowLength, rowLength, columns: [3984, 4024] });
  seen.add(window, Array.from({ length: 50 * 40 }, (_, at) => at));
  assert.deepEqual([seen.missing(inView, rowLength, total), seen.value(85 * rowLength + 3985)], [undefined, 41]);
  const last = seen.missing([total - 1], rowLength, total);
  assert.deepEqual([last && last.start + last.count, last?.columns[1]], [total, rowLength]);
});

test("a change is known wherever it is read, and not compared never reads as unchanged", () => {
  const seen = new Seen();
  seen.add({ start: 4000, count: 2, rowLength: 2, columns: [0, 2] }, [1, 5], [{ index: 4001, before: 0, after: 5 }]);
  assert.deepEqual([4000, 4001].map((index) => seen.changedFrom(index)), [undefined, 0]);
  const texts = [{ stops_ago: null, total: 0 }, { stops_ago: 1, total: 0 }, { stops_ago: 3, total: 7 }].map((it) => comparisonOf(it).text);
  assert.deepEqual(texts, ["not compared: no earlier stop", "none changed since the last stop", "7 changed since 3 stops ago"]);
});

test("the scroll bar reaches the last of 256 Mi rows", () => {
  const rows = new Axis();
  rows.fit(2 ** 28, 20.7);
  rows.fraction = 1;
  assert.equal(rows.indices().at(-1), 2 ** 28 - 1);
  assert.ok(rows.travel(22) < 2 ** 24);
  rows.reveal(5);
  rows.reveal(25);
  assert.equal(rows.first, 6);
});

test("a map's cells and elements agree, and its shades span any range", () => {
  const figures = { min: [0, 0], max: [1, 1], mean: [0.5, 0.5], nonfinite: [0, 0] };
  const map: Overview = { object: "out", type: "float", notes: [], width: 25, height: 9, block: [4, 3], row_length: 100, ...figures };
  assert.deepEqual(cellOf(map, elementAt(map, 7, 5) + 203), [7, 5]);
  assert.deepEqual([heat(0), heat(1)], [RAMP[0], RAMP.at(-1)]);
  assert.deepEqual([fraction(0, -1.7e308, 1.7e308), fraction(3, 3, 3)], [0.5, 0]);
});

test("a wild value is left out of the scale, unless the others are all alike", () => {
  const ramp = Array.from({ length: 100 }, (_, index) => index);
  assert.deepEqual(usefulEnds([...ramp, null, 8e34]), [0, 99]);
  assert.deepEqual(usefulEnds([...ramp.fill(0), 8e34]), [0, 8e34]);
});

test("of a large buffer, whole rows around the view are summed up", () => {
  assert.deepEqual(partAround(900, 1000, 7), { start: 0, count: 1000 });
  const { start, count } = partAround(50_000_000, 2 ** 26, 1000);
  assert.ok(start % 1000 === 0 && start <= 50_000_000 && 50_000_000 < start + count && count <= MOST_SUMMED);
});
