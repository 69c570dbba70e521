// A buffer as a heat map, or as an image in colour.
import type { Overview } from "../common/protocol";
import { cellOf, type Colour, elementAt, ends, fraction, heat, NONFINITE, RAMP, usefulEnds } from "../common/shading";
import { brief } from "../common/values";
import { element } from "./page";

export interface Picture {
  /** One for a heat map; red, green and blue for an image. */
  layers: Overview[];
  /** The index of its first element. */
  start: number;
  /** The value of full brightness in an image, unless some are greater. */
  white: number;
}

/** The canvas has about this many pixels on its longer side, so that outlines stay thin. */
const SIDE = 512;

export class BufferMap {
  private readonly canvas = element("canvas", { role: "img", ariaLabel: "A map of the elements" });
  private readonly scale = element("figcaption", { className: "scale" });
  readonly figure = element("figure", { className: "map" }, this.canvas, this.scale);
  private picture?: Picture;
  private drawn?: ImageData;
  private zoom = 1;

  constructor(select: (index: number) => void) {
    this.canvas.onclick = ({ offsetX, offsetY }) => {
      const layer = this.picture?.layers[0];
      if (!this.picture || !layer) return;
      const x = Math.floor((offsetX / this.canvas.clientWidth) * layer.width);
      const y = Math.floor((offsetY / this.canvas.clientHeight) * layer.height);
      select(this.picture.start + elementAt(layer, x, y));
    };
  }

  /** `changed` has an element of each cell that has changed. */
  show(picture: Picture, changed: number[]): void {
    const [first, pen] = [picture.layers[0], this.canvas.getContext("2d", { willReadFrequently: true })];
    if (!first || !pen) return;
    const { width, height } = first;
    this.picture = picture;
    const zoom = (this.zoom = Math.ceil(SIDE / Math.max(width, height)));
    Object.assign(this.canvas, { width: width * zoom, height: height * zoom });
    this.canvas.style.setProperty("--aspect", String(width / height));
    const colourOf = picture.layers.length > 1 ? this.asImage(picture) : this.asHeat(first);
    first.mean.forEach((mean, cell) => {
      const isMarked = picture.layers.some((layer) => layer.nonfinite[cell]);
      if (mean === null && !isMarked) return;
      pen.fillStyle = `rgb(${(isMarked ? NONFINITE : colourOf(cell)).join(" ")})`;
      pen.fillRect((cell % width) * zoom, Math.floor(cell / width) * zoom, zoom, zoom);
    });
    const cells = new Set(changed.map((index) => cellOf(first, index - picture.start)).map(([x, y]) => y * width + x));
    this.outline(pen, first, (cell) => cells.has(cell));
    this.drawn = pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    const [across, down] = first.block;
    this.canvas.title = across * down > 1 ? `Each cell is the mean of ${across} × ${down} elements` : "";
  }

  private asHeat({ mean }: Overview): (cell: number) => Colour {
    const [[low, high], [least, most]] = [usefulEnds(mean), ends(mean)];
    const [from, to] = [(least < low ? "≤ " : "") + brief(low), (most > high ? "≥ " : "") + brief(high)];
    const ramp = element("span", { className: "ramp" });
    ramp.style.background = `linear-gradient(90deg, ${RAMP.map((colour) => `rgb(${colour.join(" ")})`).join()})`;
    this.scale.replaceChildren(...(low < high ? [from, ramp, to] : []));
    return (cell) => heat(fraction(mean[cell] ?? low, low, high));
  }

  private asImage({ layers, white }: Picture): (cell: number) => Colour {
    const [least, most] = ends(layers.flatMap((layer) => layer.mean));
    const [low, high] = [Math.min(0, least), Math.max(white, most)];
    this.scale.replaceChildren(`${brief(low)} is black, and ${brief(high)} white`);
    const channel = (at: number, cell: number) => 255 * fraction(layers[at]?.mean[cell] ?? low, low, high);
    return (cell) => [channel(0, cell), channel(1, cell), channel(2, cell)];
  }

  /** Draws around the changed regions, which leaves their colours to be read. */
  private outline(pen: CanvasRenderingContext2D, { width, height }: Overview, isChanged: (cell: number) => boolean) {
    const has = (x: number, y: number) => x >= 0 && x < width && y >= 0 && y < height && isChanged(y * width + x);
    const { zoom } = this;
    pen.fillStyle = getComputedStyle(this.canvas).getPropertyValue("--changed");
    for (let cell = 0; cell < width * height; cell++) {
      const [x, y] = [cell % width, Math.floor(cell / width)];
      if (!has(x, y)) continue;
      if (!has(x, y - 1)) pen.fillRect(x * zoom, y * zoom, zoom, 3);
      if (!has(x, y + 1)) pen.fillRect(x * zoom, (y + 1) * zoom - 3, zoom, 3);
      if (!has(x - 1, y)) pen.fillRect(x * zoom, y * zoom, 3, zoom);
      if (!has(x + 1, y)) pen.fillRect((x + 1) * zoom - 3, y * zoom, 3, zoom);
    }
  }

  /** Rings the element that is selected in the table. */
  mark(index: number): void {
    const [layer, pen] = [this.picture?.layers[0], this.canvas.getContext("2d")];
    if (!this.picture || !layer || !pen || !this.drawn) return;
    pen.putImageData(this.drawn, 0, 0);
    if (index < this.picture.start) return;
    const [x, y] = cellOf(layer, index - this.picture.start);
    for (const [strokeStyle, lineWidth] of [["black", 6], ["white", 3]] as const) {
      Object.assign(pen, { strokeStyle, lineWidth });
      pen.beginPath();
      pen.arc((x + 0.5) * this.zoom, (y + 0.5) * this.zoom, Math.max(10, this.zoom / 2), 0, 2 * Math.PI);
      pen.stroke();
    }
  }
}
