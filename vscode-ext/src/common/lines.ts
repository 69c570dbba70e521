// What stands beside a kernel's line, and in the table of work-items.
import type { TracedLine, TracedLines, WorkGroup, WorkItem } from "./protocol";

const LONGEST_VALUES = 100;

/** Such as `60/64`, or `60+/64` if more may come. */
export function shareText({ work_items: count }: TracedLine, { group_size: size, is_complete }: Omit<TracedLines, "focus">): string {
  return `${count}${is_complete || count === size ? "" : "+"}/${size}`;
}

/** What the line has set comes first. A value is shown whole or not at all. */
export function valuesText({ variables, visits }: TracedLine): string {
  const ordered = [...variables.filter((it) => it.is_changed), ...variables.filter((it) => !it.is_changed)];
  const parts: string[] = [];
  for (const { name, value } of ordered) {
    const fits = [...parts, name, value].join(", ").length <= LONGEST_VALUES;
    parts.push(`${name} = ${fits ? value : "…"}`);
    if (!fits) break;
  }
  return [visits > 1 ? `×${visits}` : "", parts.join(", ")].filter(Boolean).join("  ");
}

/** Neighbours that stand alike share a row. The work-item in focus has its own. */
export function alikeRuns({ items, focus }: WorkGroup): WorkItem[][] {
  const keyOf = ({ global_id, state, location }: WorkItem) =>
    JSON.stringify([global_id.join() === focus.join(), state, location.file, location.line]);
  const runs: WorkItem[][] = [];
  for (const item of items) {
    const last = runs.at(-1);
    if (last?.[0] && keyOf(last[0]) === keyOf(item)) last.push(item);
    else runs.push([item]);
  }
  return runs;
}
