// Elements and ids as text, and the numbers inside an element.
import type { Id, Identity, Value } from "./data";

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

export function show(value: Value, type: string): string {
  if (Array.isArray(value)) {
    return `(${value.map((part) => show(part, type)).join(", ")})`;
  }
  if (typeof value === "object" && value !== null) {
    const fields = Object.entries(value).map(([field, part]) => `${field} = ${show(part, type)}`);
    return `{${fields.join(", ")}}`;
  }
  if (typeof value !== "number") return String(value);
  // Nine digits tell every float apart, so any more are noise from its way here as a double.
  const figure = /^(float|half)\d*$/.test(type) ? Number(value.toPrecision(9)) : value;
  return Math.abs(figure) > Number.MAX_SAFE_INTEGER ? figure.toExponential() : String(figure);
}

/** For a label, where six digits are enough. */
export function brief(figure: number): string {
  return String(Number.isSafeInteger(figure) ? figure : Number(figure.toPrecision(6)));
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
