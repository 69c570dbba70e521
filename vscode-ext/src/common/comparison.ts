// Whether a buffer was compared with an earlier stop, in words that never let "not compared" pass for "unchanged".
import type { Changes } from "./protocol";

export interface Comparison {
  isDone: boolean;
  /** The elements that have changed. */
  total: number;
  text: string;
}

export function notCompared(why: string): Comparison {
  return { isDone: false, total: 0, text: `not compared: ${why}` };
}

export function comparisonOf({ stops_ago: stops, total }: Pick<Changes, "stops_ago" | "total">): Comparison {
  if (stops === null) return notCompared("no earlier stop");
  const when = ["by the launch", "since the last stop"][stops] ?? `since ${stops} stops ago`;
  return { isDone: true, total, text: `${total || "none"} changed ${when}` };
}
