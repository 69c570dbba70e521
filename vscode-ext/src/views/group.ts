// One expression across the work-group, as a grid.
import type { Printed } from "../common/protocol";
import { type GroupQuestions, reason } from "../common/messages";
import { ends, fraction, heat } from "../common/shading";
import { idText, isNonfinite, show } from "../common/values";
import { type Cell, Grid } from "./grid";
import { ask, banner, element, key, labelled, oneAtATime, setStale, start } from "./page";

const host = ask<GroupQuestions>();
/** A group of one dimension is folded into rows of this many. */
const FOLD = 8;

const title = element("h1");
const expressionBox = element("input", { className: "wide", spellcheck: false });
const grid = new Grid("Work-items", { cell, describe, rowLabel, columnLabel, activate });
let printed: Printed | undefined;
let [low, high] = [0, 0];

function isFlat({ size }: Printed): boolean {
  return size[1] * size[2] === 1;
}

function isInFocus(index: number): boolean {
  return printed?.items[index]?.global_id.join() === printed?.focus.global_id.join();
}

function rowLabel(row: number): string {
  const id = printed?.items[row * grid.rowLength]?.global_id;
  if (!printed || !id) return "";
  return isFlat(printed) ? String(id[0]) : `y=${id[1]}${printed.size[2] > 1 ? ` z=${id[2]}` : ""}`;
}

function columnLabel(column: number): string {
  return !printed || isFlat(printed) ? `+${column}` : `x=${printed.items[column]?.global_id[0]}`;
}

function cell(index: number): Cell {
  const item = printed?.items[index];
  const className = isInFocus(index) ? "focus" : "";
  if (!printed || !item || item.value === null) return { text: item?.reached ? "?" : "–", className };
  const { value } = item;
  const shade = typeof value === "number" && low < high ? heat(fraction(value, low, high)) : undefined;
  return {
    text: show(value, printed.type),
    className: isNonfinite(value) ? `${className} nonfinite` : className,
    background: shade && `rgb(${shade.join(" ")} / 35%)`,
  };
}

function describe(index: number): string {
  const item = printed?.items[index];
  if (!printed || !item) return "";
  const lack = item.reached ? "reads out of bounds, divides by zero, or writes" : "does not come to this line now";
  const text = item.value === null ? lack : cell(index).text;
  return `Work-item ${idText(item.global_id, printed.focus)}: ${text}${isInFocus(index) ? "" : " (Enter goes there)"}`;
}

function activate(index: number): void {
  const item = printed?.items[index];
  if (item) host.goTo(item.global_id).catch((why) => (banner.textContent = reason(why)));
}

const refresh = oneAtATime(async () => {
  expressionBox.value ||= await host.subject();
  const expression = expressionBox.value.trim();
  printed = await host.print(expression);
  const { items, focus, type, location, size } = printed;
  [low, high] = ends(items.map(({ value }) => (typeof value === "number" ? value : null)));
  const place = `${type}, at line ${location.line} in group ${idText(focus.group_id, focus)} of ${focus.kernel}`;
  title.replaceChildren(expression, element("small", {}, place));
  grid.setShape(items.length, isFlat(printed) ? Math.min(FOLD, items.length) : size[0]);
  grid.select(items.findIndex((_, index) => isInFocus(index)));
  setStale("");
});

expressionBox.onchange = refresh;
document.body.append(
  element("header", {}, title, key("focus", "in focus")),
  element("div", { className: "controls" }, labelled("Expression", expressionBox)),
  ...grid.parts,
  banner,
);
start(refresh);
