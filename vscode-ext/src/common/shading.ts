// The colours of a map, and which elements its cells stand for.
import type { Overview } from "./protocol";
import type { Run } from "./seen";

export type Colour = [red: number, green: number, blue: number];

/** From dark to light, so that it reads without colour vision too. */
export const RAMP: Colour[] = [[42, 30, 92], [48, 96, 140], [36, 150, 138], [110, 200, 92], [248, 230, 60]];
export const NONFINITE: Colour = [255, 0, 170];
/** A map and a histogram of more elements than this would slow each step. */
export const MOST_SUMMED = 1 << 20;
/** A value is wild if it lies this many times the usual range outside that. */
const WILD = 100;

/** Where `value` lies between the ends, from 0 to 1. */
export function fraction(value: number, low: number, high: number): number {
  // Halved, since the difference of two doubles can overflow.
  return high > low ? Math.max(0, Math.min(1, (value / 2 - low / 2) / (high / 2 - low / 2))) : 0;
}

export function heat(share: number): Colour {
  const at = share * (RAMP.length - 1);
  const [from = NONFINITE, to = from] = RAMP.slice(Math.floor(at));
  const mix = (channel: 0 | 1 | 2) => Math.round(from[channel] + (to[channel] - from[channel]) * (at % 1));
  return [mix(0), mix(1), mix(2)];
}

export function ends(figures: (number | null)[]): [low: number, high: number] {
  const known = figures.filter((figure) => figure !== null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

/** The ends of a colour scale. A few wild values, as in unwritten memory, must not flatten all the others. */
export function usefulEnds(figures: (number | null)[]): [low: number, high: number] {
  const sorted = Float64Array.from(figures.filter((figure) => figure !== null)).sort();
  const [low, high] = ends(figures);
  const cut = Math.floor(sorted.length / 50);
  const [innerLow = low, innerHigh = high] = [sorted[cut], sorted.at(-1 - cut)];
  const reach = WILD * (innerHigh - innerLow);
  if (!(reach > 0)) return [low, high];
  return ends([...sorted.filter((figure) => figure >= innerLow - reach && figure <= innerHigh + reach)]);
}

/** The first element of a cell, counted from the start of the map. */
export function elementAt({ block, row_length }: Overview, x: number, y: number): number {
  return y * block[1] * row_length + x * block[0];
}

export function cellOf({ block, row_length }: Overview, element: number): [x: number, y: number] {
  return [Math.floor((element % row_length) / block[0]), Math.floor(element / row_length / block[1])];
}

/** The part of a large buffer, in whole rows, that is summed up while `index` is in view. */
export function partAround(index: number, total: number, rowLength: number): Run {
  const length = Math.max(1, Math.floor(MOST_SUMMED / rowLength)) * rowLength;
  const start = total <= MOST_SUMMED ? 0 : index - (index % length);
  return { start, count: total <= MOST_SUMMED ? total : Math.min(length, total - start) };
}
