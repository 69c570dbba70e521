// The elements of a buffer that have been near the view at this stop, and what the changed ones were before.
import type { ChangedElement, Value } from "./protocol";

const MOST_KEPT = 1 << 18;
/** So many more are read on each side, for scrolling. */
const [SPARE_ROWS, SPARE_COLUMNS] = [32, 16];
/** The device hands over whole rows, so long ones get fewer to spare. */
const MOST_SPARE_ELEMENTS = 1 << 17;

export interface Run {
  start: number;
  count: number;
}

/** Some columns of a run of whole rows. */
export interface Window extends Run {
  rowLength: number;
  columns: [from: number, to: number];
}

export class Seen {
  private readonly now = new Map<number, Value>();
  private readonly before = new Map<number, Value>();

  forget(): void {
    this.now.clear();
    this.before.clear();
  }

  /** The one read that gives these elements of `total`, unless they are known. */
  missing(indices: number[], rowLength: number, total: number): Window | undefined {
    if (indices.every((index) => this.now.has(index))) return undefined;
    const around = (places: number[], spare: number): [number, number] => [
      Math.max(0, Math.min(...places) - spare),
      Math.max(...places) + 1 + spare,
    ];
    const spareRows = Math.min(SPARE_ROWS, Math.floor(MOST_SPARE_ELEMENTS / rowLength));
    const [top, bottom] = around(indices.map((index) => Math.floor(index / rowLength)), spareRows);
    const [left, right] = around(indices.map((index) => index % rowLength), SPARE_COLUMNS);
    const start = top * rowLength;
    return { start, count: Math.min(total, bottom * rowLength) - start, rowLength, columns: [left, Math.min(rowLength, right)] };
  }

  add({ start, rowLength, columns: [left, right] }: Window, values: Value[], changes: ChangedElement[] = []): void {
    if (this.now.size > MOST_KEPT) this.forget();
    changes.forEach(({ index, before }) => this.before.set(index, before));
    const width = right - left;
    values.forEach((value, at) => this.now.set(start + Math.floor(at / width) * rowLength + left + (at % width), value));
  }

  value(index: number): Value | undefined {
    return this.now.get(index);
  }

  changedFrom(index: number): Value | undefined {
    return this.before.get(index);
  }
}
