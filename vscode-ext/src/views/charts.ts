// Keeps a buffer's map and histogram in step with the stops and with the part that is in view.
import type { Stats, Summary } from "../common/protocol";
import type { BufferQuestions, Slice } from "../common/messages";
import { histogram } from "./histogram";
import { BufferMap } from "./map";
import { ask, element } from "./page";

export interface Wish {
  slice: Slice;
  /** The element's type, whether or not the user chose it. */
  typeName: string;
  rowLength?: number;
  /** One for a heat map, three for an image. */
  lanes: number[];
  /** Of the first of those lanes, such as `.mass`. */
  path: string;
}

const host = ask<BufferQuestions>();
/** The most cells on a side of a matrix's map, and of one whose elements just follow each other. */
const [MATRIX_SIDE, PAGE_SIDE] = [192, 64];

export class Charts {
  readonly map: BufferMap;
  private readonly histogram = element("figure", { className: "histogram" });
  readonly section: HTMLElement;
  private shown?: string;

  constructor(select: (index: number) => void) {
    this.map = new BufferMap(select);
    this.section = element("section", { className: "charts" }, this.map.figure, this.histogram);
  }

  isShowing(wish: Wish): boolean {
    return this.shown === JSON.stringify(wish);
  }

  async show(wish: Wish, hasChanges: boolean): Promise<void> {
    const { slice, rowLength, typeName } = wish;
    const side = rowLength ? MATRIX_SIDE : PAGE_SIDE;
    const layer = (lane: number) => host.overview(slice, { width: side, height: side, rowLength, lane });
    const layers = await Promise.all(wish.lanes.map(layer));
    const picture = { layers, start: slice.start, white: typeName.includes("char") ? 255 : 1 };
    const [first] = layers;
    const found = first && hasChanges && (await host.changes({ ...slice, rowLength: first.row_length }, { block: first.block }));
    this.shown = JSON.stringify(wish);
    this.map.show(picture, found ? found.changes.map(({ index }) => index) : []);
    this.histogram.replaceChildren(...histogramOf(await host.stats(slice), wish.path));
  }
}

/** The lanes of a vector count together, and each field of a struct by itself. */
function histogramOf(stats: Stats, path: string): HTMLElement[] {
  if (stats.histogram) return histogram(stats as Summary, path === "" ? "" : "all lanes");
  const wanted = path.replace(/\[\d+\]/g, "");
  const field = stats.fields.find((summary) => summary.field === wanted) ?? stats.fields[0];
  return field ? histogram(field, wanted === path ? field.field : `all of ${field.field}`) : [];
}
