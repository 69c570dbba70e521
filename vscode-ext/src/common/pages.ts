// The pages of a buffer that have been in view, at this stop and at the one before.
import type { Value } from "./data";

export const PAGE = 256;
const MOST_PAGES = 1024;

export interface Run {
  start: number;
  count: number;
}

export class Pages {
  private now = new Map<number, Value[]>();
  private before = new Map<number, Value[]>();
  private stop = -1;

  /** Forgets the values, since the user may have changed them. At a new stop they become the earlier ones. */
  renew(stop: number): void {
    if (stop !== this.stop && this.now.size > 0) this.before = this.now;
    this.now = new Map();
    this.stop = stop;
  }

  /** What must be read for these elements of `total`, in as few reads as may be. */
  missing(indices: number[], total: number): Run[] {
    const wanted = [...new Set(indices.map((index) => Math.floor(index / PAGE)))].sort((a, b) => a - b);
    const runs: Run[] = [];
    for (const start of wanted.filter((page) => !this.now.has(page)).map((page) => page * PAGE)) {
      const [last, count] = [runs.at(-1), Math.min(PAGE, total - start)];
      if (last && last.start + last.count === start) last.count += count;
      else runs.push({ start, count });
    }
    return runs;
  }

  add(start: number, values: Value[]): void {
    for (let at = 0; at < values.length; at += PAGE) this.now.set((start + at) / PAGE, values.slice(at, at + PAGE));
    for (const oldest of this.now.keys()) {
      if (this.now.size <= MOST_PAGES) break;
      this.now.delete(oldest);
    }
  }

  value(index: number): Value | undefined {
    return this.now.get(Math.floor(index / PAGE))?.[index % PAGE];
  }

  /** The earlier value, if it is known and differs. */
  changedFrom(index: number): Value | undefined {
    const [earlier, value] = [this.before.get(Math.floor(index / PAGE))?.[index % PAGE], this.value(index)];
    return value !== undefined && JSON.stringify(earlier) !== JSON.stringify(value) ? earlier : undefined;
  }
}
