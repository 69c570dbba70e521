// Keeps a buffer's map and histogram in step with the stops and with the part that is in view.
import type { Stats, Summary } from "../common/protocol";
import type { BufferQuestions, Slice } from "../common/messages";
import { histogram } from "./histogram";
import { BufferMap, type Picture } from "./map";
import { ask, debuggee, element } from "./page";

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
  private shown?: { wish: string; stop: number; picture: Picture; earlier?: Picture };

  constructor(select: (index: number) => void) {
    this.map = new BufferMap(select);
    this.section = element("section", { className: "charts" }, this.map.figure, this.histogram);
  }

  isShowing(wish: Wish): boolean {
    return this.shown?.wish === JSON.stringify(wish);
  }

  async show(wish: Wish): Promise<void> {
    const { slice, rowLength, typeName } = wish;
    const [stop, side] = [debuggee.stop, rowLength ? MATRIX_SIDE : PAGE_SIDE];
    const layer = (lane: number) => host.overview(slice, { width: side, height: side, rowLength, lane });
    const layers = await Promise.all(wish.lanes.map(layer));
    const picture = { layers, start: slice.start, white: typeName.includes("char") ? 255 : 1 };
    const last = this.isShowing(wish) ? this.shown : undefined;
    const earlier = last?.stop === stop ? last.earlier : last?.picture;
    this.shown = { wish: JSON.stringify(wish), stop, picture, earlier };
    this.map.show(picture, earlier);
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
