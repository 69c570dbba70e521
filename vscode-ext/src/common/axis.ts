// One direction of a scrolled table, which may be longer than a browser lets an element be.

const MOST_PIXELS = 4_000_000;

export class Axis {
  first = 0;
  count = 0;
  /** How many fit in the view. */
  shown = 1;

  fit(count: number, shown: number): void {
    this.count = count;
    this.shown = Math.max(1, Math.min(count, Math.floor(shown)));
    this.moveTo(this.first);
  }

  private get last(): number {
    return Math.max(0, this.count - this.shown);
  }

  moveTo(first: number): void {
    this.first = Math.max(0, Math.min(this.last, Math.round(first)));
  }

  reveal(index: number): void {
    this.moveTo(Math.min(index, Math.max(this.first, index - this.shown + 1)));
  }

  /** How far the scroll bar travels, for cells of this size. */
  travel(cell: number): number {
    return Math.min(MOST_PIXELS, this.last * cell);
  }

  get fraction(): number {
    return this.last === 0 ? 0 : this.first / this.last;
  }

  set fraction(fraction: number) {
    this.moveTo(fraction * this.last);
  }

  indices(): number[] {
    return Array.from({ length: Math.min(this.shown, this.count) }, (_, offset) => this.first + offset);
  }
}
