// Elements and ids as text, and the numbers inside an element.
import type { Identity, Value } from "./protocol";

export type Id = Identity["global_id"];

const NONFINITE = ["nan", "-nan", "inf", "-inf"];

/** Each number of an element with its path, such as `.position.x`, in the order of its lanes. */
export function lanes(value: Value, path = ""): [path: string, value: Value][] {
  if (Array.isArray(value)) {
    const name = (index: number) => (value.length <= 4 && path === "" ? `.${"xyzw".charAt(index)}` : `[${index}]`);
    return value.flatMap((part, index) => lanes(part, path + name(index)));
  }
  if (typeof value === "object" && value !== null) {
    return Object.entries(value).flatMap(([field, part]) => lanes(part, `${path}.${field}`));
  }
  return [[path, value]];
}

export function isNonfinite(value: Value): boolean {
  return lanes(value).some(([, lane]) => typeof lane === "string" && NONFINITE.includes(lane));
}

export function show(value: Value, type: string, isBrief = false): string {
  if (Array.isArray(value)) {
    return `(${value.map((part) => show(part, type, isBrief)).join(", ")})`;
  }
  if (typeof value === "object" && value !== null) {
    const fields = Object.entries(value).map(([field, part]) => `${field} = ${show(part, type, isBrief)}`);
    return `{${fields.join(", ")}}`;
  }
  if (typeof value !== "number") return String(value);
  if (isBrief) return brief(value, 4);
  // Nine digits tell every float apart, so any more are noise from its way here as a double.
  const figure = /^(float|half)\d*$/.test(type) ? Number(value.toPrecision(9)) : value;
  return Math.abs(figure) > Number.MAX_SAFE_INTEGER ? figure.toExponential() : String(figure);
}

/** The characters that elements like this one usually need. A struct has a row to itself. */
export function usualLength(value: Value, type: string): number {
  if (typeof value === "object" && !Array.isArray(value)) return Infinity;
  const ofLane = Object.entries({ char: 4, short: 6, long: 20, double: 20 }).find(([name]) => type.includes(name));
  return Array.isArray(value) ? lanes(value).length * ((ofLane?.[1] ?? 6) + 2) : (ofLane?.[1] ?? 11);
}

/** For a label, where a few digits are enough. */
export function brief(figure: number, digits = 6): string {
  if (Number.isSafeInteger(figure)) return String(figure);
  const rounded = Number(figure.toPrecision(digits));
  // Zeros in place of the digits that were dropped would pass for exact.
  return Math.abs(rounded) < 10 ** digits ? String(rounded) : rounded.toExponential();
}

export function idText(id: Id, { dimensions }: Pick<Identity, "dimensions">): string {
  return id.slice(0, dimensions).join(",");
}

/** Reads `5`, `5,2` or `(5, 2, 0)`. */
export function parseId(text: string): Id | undefined {
  const parts = text.replace(/^\s*[([]|[)\]]\s*$/g, "").trim().split(/\s*,\s*|\s+/);
  if (parts.length > 3 || !parts.every((part) => /^\d{1,15}$/.test(part))) return undefined;
  const [x = 0, y = 0, z = 0] = parts.map(Number);
  return [x, y, z];
}

/** Reads an index, or `COLUMN,ROW`. */
export function parseIndex(text: string, rowLength: number): number | undefined {
  const id = parseId(text);
  const hasRow = id && /\d[\s,]+\d/.test(text);
  if (!id || id[2] !== 0 || (hasRow && id[0] >= rowLength)) return undefined;
  return id[0] + id[1] * rowLength;
}
