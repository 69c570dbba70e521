// A table of any size that draws only the cells in view, and is moved by the keyboard or the mouse.
import { Axis } from "../common/axis";
import { element } from "./page";

export interface Cell {
  text: string;
  className?: string;
  background?: string;
}

export interface Source {
  cell(index: number): Cell;
  describe(index: number): string;
  rowLabel(row: number): string;
  columnLabel(column: number): string;
  /** The view or the selection has moved. */
  moved?(): void;
  activate?(index: number): void;
}

const ROW_HEIGHT = 22;
const PADDING = 14;
const WIDEST_TEXT = 200;
const LONGEST_LABEL = 8;

export class Grid {
  selected = 0;
  /** Whether the user has selected a cell. Until then the first one is only a place to start. */
  isChosen = false;
  rowLength = 1;
  private count = 0;
  private readonly rows = new Axis();
  private readonly columns = new Axis();
  private readonly table = element("table", { role: "presentation" });
  private readonly extent = element("div", { className: "extent" }, this.table);
  private readonly scroller = element("div", { className: "grid", role: "grid", tabIndex: 0 }, this.extent);
  private readonly readout = element("div", { className: "readout", role: "status" });
  readonly parts = [this.scroller, this.readout];
  private cellWidth = 1;
  private characterWidth = 8;
  private scrolled = { left: 0, top: 0 };

  constructor(label: string, private readonly source: Source) {
    this.scroller.ariaLabel = label;
    this.scroller.onscroll = () => this.followScrollBars();
    this.scroller.onkeydown = (event) => this.onKey(event);
    this.scroller.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.scroller.ondblclick = () => source.activate?.(this.selected);
    // The keys are the table's until the user goes to another control.
    const takeFocus = () => document.hasFocus() && document.activeElement === document.body && this.focus();
    window.addEventListener("focus", takeFocus);
    queueMicrotask(takeFocus);
    new ResizeObserver(() => this.update()).observe(this.scroller);
  }

  setShape(count: number, rowLength: number): void {
    if (count !== this.count || rowLength !== this.rowLength) {
      [this.count, this.rowLength] = [count, rowLength];
      this.draw();
      this.select(this.selected);
    }
  }

  /** How many cells of this many characters fit across the view, as a power of two. */
  columnsOf(characters: number): number {
    const room = this.scroller.clientWidth - this.widthOf(LONGEST_LABEL);
    return 2 ** Math.max(0, Math.floor(Math.log2(Math.max(0, room) / this.widthOf(characters))));
  }

  private widthOf(characters: number): number {
    return Math.ceil(characters * this.characterWidth) + PADDING;
  }

  inView(): number[] {
    const inRow = (row: number) => this.columns.indices().map((column) => row * this.rowLength + column);
    return this.rows.indices().flatMap(inRow).filter((index) => index < this.count);
  }

  focus(): void {
    this.scroller.focus();
  }

  select(index: number): void {
    this.selected = Math.max(0, Math.min(this.count - 1, index));
    this.revealSelected();
    this.update();
  }

  /** Selects a cell that may be far away, and shows its neighbours on every side. */
  jumpTo(index: number): void {
    this.isChosen = true;
    this.rows.moveTo(Math.floor(index / this.rowLength) - this.rows.shown / 2);
    this.columns.moveTo((index % this.rowLength) - this.columns.shown / 2);
    this.select(index);
  }

  private revealSelected(): void {
    this.rows.reveal(Math.floor(this.selected / this.rowLength));
    this.columns.reveal(this.selected % this.rowLength);
  }

  private update(): void {
    this.draw();
    this.source.moved?.();
  }

  draw(): void {
    const showedSelected = this.inView().includes(this.selected);
    let labelWidth = this.layOut();
    // Wider values may have pushed the selected cell out, and those that then come into view may do so again.
    for (let tries = 0; showedSelected && tries < 8 && !this.inView().includes(this.selected); tries++) {
      this.revealSelected();
      labelWidth = this.layOut();
    }
    this.placeScrollBars();
    const heading = (text: string, role: string) => element("th", { role }, text);
    const corner = heading("", "columnheader");
    corner.style.width = `${labelWidth}px`;
    const labels = this.columns.indices().map((column) => heading(this.source.columnLabel(column), "columnheader"));
    const line = (row: number) => {
      const cells = this.columns.indices().map((column) => this.cell(row * this.rowLength + column));
      return element("tr", { role: "row" }, heading(this.source.rowLabel(row), "rowheader"), ...cells);
    };
    this.table.replaceChildren(element("tr", { role: "row" }, corner, ...labels), ...this.rows.indices().map(line));
    this.table.style.width = `${labelWidth + labels.length * this.cellWidth}px`;
    this.readout.textContent = this.count > 0 ? this.source.describe(this.selected) : "";
  }

  /** Gives the width of the rows' labels. */
  private layOut(): number {
    const pen = element("canvas").getContext("2d");
    if (pen) pen.font = getComputedStyle(this.scroller).font;
    this.characterWidth = pen?.measureText("0").width ?? this.characterWidth;
    const rowCount = Math.ceil(this.count / this.rowLength);
    const labelWidth = this.widthOf(this.source.rowLabel(Math.max(0, rowCount - 1)).length);
    const room = this.scroller.clientWidth - labelWidth;
    this.rows.fit(rowCount, this.scroller.clientHeight / ROW_HEIGHT - 1);
    // Takes columns for as long as all fit at the width of the widest, and those on the left at a row's end.
    let shown = 0;
    for (this.cellWidth = 1; shown < this.rowLength; shown++) {
      const next = this.columns.first + shown < this.rowLength ? this.columns.first + shown : this.rowLength - 1 - shown;
      const width = Math.max(this.cellWidth, this.widthOf(this.longestIn(next)));
      if (shown > 0 && (shown + 1) * width > room) break;
      this.cellWidth = Math.min(width, Math.max(1, room));
    }
    this.columns.fit(this.rowLength, shown);
    return labelWidth;
  }

  private longestIn(column: number): number {
    const indices = this.rows.indices().map((row) => row * this.rowLength + column);
    const lengths = indices.filter((index) => index < this.count).map((index) => this.source.cell(index).text.length);
    return Math.min(WIDEST_TEXT, Math.max(this.source.columnLabel(this.rowLength - 1).length, ...lengths));
  }

  private placeScrollBars(): void {
    const [across, down] = [this.columns.travel(this.cellWidth), this.rows.travel(ROW_HEIGHT)];
    this.extent.style.width = `calc(100% + ${across}px)`;
    this.extent.style.height = `calc(100% + ${down}px)`;
    this.scroller.scrollTo(this.columns.fraction * across, this.rows.fraction * down);
    this.scrolled = { left: this.scroller.scrollLeft, top: this.scroller.scrollTop };
  }

  private cell(index: number): HTMLElement {
    if (index >= this.count) return element("td");
    const { text, className = "", background = "" } = this.source.cell(index);
    const made = element("td", { role: "gridcell", className, title: this.source.describe(index) }, text);
    made.ariaSelected = String(index === this.selected);
    made.style.backgroundColor = background;
    made.onmousedown = (event) => {
      // Drawing replaces this cell, so the browser would see no double click and move no focus.
      event.preventDefault();
      this.focus();
      this.isChosen = true;
      if (index !== this.selected) this.select(index);
    };
    return made;
  }

  private followScrollBars(): void {
    const { scrollLeft: left, scrollTop: top } = this.scroller;
    if (left === this.scrolled.left && top === this.scrolled.top) return;
    if (left !== this.scrolled.left) this.columns.fraction = left / (this.columns.travel(this.cellWidth) || 1);
    if (top !== this.scrolled.top) this.rows.fraction = top / (this.rows.travel(ROW_HEIGHT) || 1);
    this.update();
  }

  /** A pixel of the scroll bar may be many rows, so the wheel moves the rows itself. */
  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const axis = isSideways || event.shiftKey ? this.columns : this.rows;
    const pixels = isSideways ? event.deltaX : event.deltaY;
    axis.moveTo(axis.first + Math.sign(pixels) * Math.ceil(Math.abs(pixels) / (2 * ROW_HEIGHT)));
    this.update();
  }

  private onKey(event: KeyboardEvent): void {
    const { selected, rowLength } = this;
    const [rowStart, page] = [selected - (selected % rowLength), this.rows.shown * rowLength];
    const targets: Record<string, number> = {
      ArrowLeft: selected - 1,
      ArrowRight: selected + 1,
      ArrowUp: selected - rowLength,
      ArrowDown: selected + rowLength,
      PageUp: selected - page,
      PageDown: selected + page,
      Home: event.ctrlKey ? 0 : rowStart,
      End: event.ctrlKey ? this.count - 1 : rowStart + rowLength - 1,
    };
    const target = targets[event.key];
    if (event.key === "Enter") this.source.activate?.(selected);
    if (target === undefined || (event.ctrlKey && event.key.startsWith("Page"))) return;
    event.preventDefault();
    this.isChosen = true;
    this.select(target);
  }
}
