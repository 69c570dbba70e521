// The buffer viewer: its controls, and reading what is in view.
import { comparisonOf, notCompared } from "../common/comparison";
import { type BufferQuestions, reason, type Slice } from "../common/messages";
import { Seen } from "../common/seen";
import { MOST_SUMMED, partAround } from "../common/shading";
import { isNonfinite, lanes, parseIndex, show, usualLength } from "../common/values";
import { Charts, type Wish } from "./charts";
import { type Cell, Grid } from "./grid";
import { ask, banner, element, key, labelled, oneAtATime, setStale, start } from "./page";

const host = ask<BufferQuestions>();
const TYPES = "float float2 float4 double half int uint int2 int4 long ulong short ushort char uchar uchar4".split(" ");
const MOST_LANES = 64;
const IMAGE = "image";
/** The charts wait until the scrolling pauses, since the table would wait for them. */
const CHARTS_DELAY_MS = 200;

const title = element("h1");
const typeBox = element("input", { size: 9, spellcheck: false, title: "Any type of OpenCL C, or a struct's name" });
const rowBox = element("input", { type: "number", min: "1", placeholder: "none", title: "Elements in a row" });
const laneBox = element("select");
const laneLabel = labelled("Map", laneBox);
const goBox = element("input", { size: 9, placeholder: "index or x,y" });
const nanButton = element("button", {}, "Next NaN");
const changeButton = element("button", {}, "Next change");
const originButton = element("button", { title: "For the selected cell. A double click does the same" }, "Who wrote this?");
const exportButton = element("button", {}, "Export");
const changedKey = element("span", { className: "comparison", role: "status" });
const wholeBox = element("input", { type: "checkbox" });
const wholeLabel = element("label", { hidden: true }, wholeBox, "Chart the whole buffer");
const notes = element("div", { className: "notes", role: "status" });
const charts = new Charts(goTo);
const grid = new Grid("Elements", { cell, describe, rowLabel, columnLabel, moved: () => fill(), activate: showOrigin });

let isFirstRead = true;
let shown = { type: "", typeName: "", total: 0, paths: [""], notes: [] as string[] };
const seen = new Seen();
let comparison = notCompared("no earlier stop");
let [isOutdated, areChartsOutdated] = [true, true];
let chartsTimer: number | undefined;

function chosenRowLength(): number | undefined {
  const length = rowBox.valueAsNumber;
  return Number.isSafeInteger(length) && length > 0 ? Math.min(length, shown.total) : undefined;
}

function rowLabel(row: number): string {
  return chosenRowLength() ? `y=${row}` : String(row * grid.rowLength);
}

function columnLabel(column: number): string {
  if (chosenRowLength()) return `x=${column}`;
  return grid.rowLength > 1 ? `+${column}` : "";
}

function cell(index: number): Cell {
  const value = seen.value(index);
  if (value === undefined) return { text: "…" };
  const isStruct = typeof value === "object" && !Array.isArray(value);
  const change = comparison.isDone ? (seen.changedFrom(index) === undefined ? "" : "changed") : "uncompared";
  const marks = [isStruct ? "struct" : "", isNonfinite(value) ? "nonfinite" : "", change];
  // The line under the table has all the digits.
  return { text: show(value, shown.typeName, typeof value === "object"), className: marks.join(" ") };
}

function describe(index: number): string {
  const [value, earlier] = [seen.value(index) ?? "…", seen.changedFrom(index)];
  return `[${index}] = ${show(value, shown.typeName)}${earlier === undefined ? "" : `, was ${show(earlier, shown.typeName)}`}`;
}

function goTo(index: number): void {
  grid.jumpTo(index);
  grid.focus();
}

function offerLanes(paths: string[], asImage: boolean): void {
  const option = (value: string, text: string) => element("option", { value }, text);
  const canBeImage = paths[2] === ".z";
  const options = paths.map((path, lane) => option(String(lane), path));
  laneBox.replaceChildren(...options, ...(canBeImage ? [option(IMAGE, "as an image")] : []));
  laneBox.value = canBeImage && asImage ? IMAGE : "0";
  laneLabel.hidden = paths.length < 2;
}

async function readShape(): Promise<void> {
  const subject = await host.subject();
  if (isFirstRead) rowBox.value = String(subject.rowLength ?? "");
  isFirstRead = false;
  const type = typeBox.value.trim();
  const first = await host.elements({ type, start: 0, count: 1 });
  const paths = lanes(first.values[0] ?? 0).slice(0, MOST_LANES).map(([path]) => path);
  const whole = { type, start: 0, count: first.count ?? 0 };
  comparison = await host.changes(whole, { most: 0 }).then(comparisonOf, (why) => notCompared(reason(why)));
  if (first.type !== shown.typeName || type !== shown.type) offerLanes(paths, subject.isImage || first.type === "uchar4");
  shown = { type, typeName: first.type, total: whole.count, paths, notes: first.notes };
  seen.forget();
  changedKey.replaceChildren(key(comparison.isDone ? "changed" : "uncompared", comparison.text));
  changeButton.disabled = comparison.total === 0;
  if (type === "") typeBox.placeholder = first.type;
  title.replaceChildren(subject.title, element("small", {}, `${shown.total} × ${first.type}`));
  wholeLabel.hidden = shown.total <= MOST_SUMMED;
  grid.setShape(shown.total, chosenRowLength() ?? Math.min(shown.total, grid.columnsOf(usualLength(first.values[0] ?? 0, first.type))));
}

function wishedCharts(): Wish {
  const { type, typeName, total, paths } = shown;
  const around = partAround(grid.inView()[0] ?? 0, total, grid.rowLength);
  const slice = { type, ...(wholeBox.checked ? { start: 0, count: total } : around) };
  const chosen = laneBox.value === IMAGE ? [0, 1, 2] : [Number(laneBox.value)];
  return { slice, typeName, rowLength: chosenRowLength(), lanes: chosen, path: paths[chosen[0] ?? 0] ?? "" };
}

const fill = oneAtATime(async () => {
  const isRenewal = isOutdated;
  isOutdated = false;
  if (isRenewal) {
    await readShape().catch((why: unknown) => {
      isOutdated = true;
      throw why;
    });
  }
  for (const indices of [grid.inView(), [grid.selected]]) {
    const window = seen.missing(indices, grid.rowLength, shown.total);
    if (!window) continue;
    const slice = { type: shown.type, ...window };
    const [{ values }, found] = await Promise.all([host.elements(slice), comparison.total > 0 ? host.changes(slice, {}) : undefined]);
    seen.add(window, values, found?.changes);
  }
  grid.draw();
  if (seen.missing(grid.inView(), grid.rowLength, shown.total)) fill();
  setStale("");
  charts.map.mark(grid.selected);
  areChartsOutdated ||= isRenewal;
  clearTimeout(chartsTimer);
  chartsTimer = setTimeout(fillCharts, isRenewal ? 0 : CHARTS_DELAY_MS);
});

const fillCharts = oneAtATime(async () => {
  const wish = wishedCharts();
  if (!areChartsOutdated && charts.isShowing(wish)) return;
  areChartsOutdated = false;
  await charts.show(wish, comparison.total > 0);
  const { start: from, count } = wish.slice;
  const part = count < shown.total ? [`the charts show elements ${from} to ${from + count - 1}`] : [];
  notes.textContent = [...shown.notes, ...part].map((note) => `Note: ${note}. `).join("");
  charts.map.mark(grid.selected);
});

function refresh(): void {
  isOutdated = true;
  fill();
}

/** Starts after the element that the user has chosen, if any, and goes on from the start once past the end. */
async function goToNext(what: string, firstIn: (slice: Slice) => Promise<number | null>): Promise<void> {
  const from = (first: number) => firstIn({ type: shown.type, start: first, count: shown.total - first });
  const next = grid.isChosen ? grid.selected + 1 : 0;
  try {
    const found = (next > 0 && next < shown.total ? await from(next) : null) ?? (await from(0));
    if (found === null) notes.textContent = `There is no ${what}.`;
    else grid.jumpTo(found);
  } catch (why) {
    tell(why);
  }
}

async function firstChange(slice: Slice): Promise<number | null> {
  return (await host.changes(slice, { most: 1 })).changes[0]?.index ?? null;
}

function tell(why: unknown): void {
  notes.textContent = reason(why);
}

function showOrigin(index: number): void {
  host.showOrigin(shown.type, index).catch(tell);
}

function onGoBoxKey(event: KeyboardEvent): void {
  if (event.key !== "Enter") return;
  const index = parseIndex(goBox.value, grid.rowLength);
  if (index !== undefined && index < shown.total) goTo(index);
  else notes.textContent = `Give an index below ${shown.total}, or x,y with x below ${grid.rowLength}.`;
}

typeBox.onchange = rowBox.onchange = refresh;
laneBox.onchange = wholeBox.onchange = fillCharts;
goBox.onkeydown = onGoBoxKey;
nanButton.onclick = () => goToNext("NaN", host.firstNan);
changeButton.onclick = () => goToNext("change", firstChange);
originButton.onclick = () => showOrigin(grid.selected);
exportButton.onclick = () => host.export({ type: shown.type, start: 0, count: shown.total }, chosenRowLength()).catch(tell);
typeBox.setAttribute("list", "types");
const typeList = element("datalist", { id: "types" }, ...TYPES.map((value) => element("option", { value })));
const controls = [labelled("Type", typeBox), labelled("Row", rowBox), laneLabel, labelled("Go to", goBox), nanButton, changeButton, originButton, exportButton];
document.body.append(
  element("header", {}, title, changedKey, key("nonfinite", "NaN or infinity")),
  element("div", { className: "controls" }, ...controls, wholeLabel, typeList),
  charts.section,
  notes,
  ...grid.parts,
  banner,
);
start(refresh);
