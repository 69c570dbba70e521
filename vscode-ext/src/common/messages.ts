// What a view and the extension say to each other.
import type { Changes, Elements, Overview, Printed, Stats } from "./protocol";
import type { Window } from "./seen";
import type { Id } from "./values";

export interface Slice {
  /** Empty for the object's own. */
  type: string;
  start: number;
  count: number;
}

export interface BufferQuestions {
  subject(): { title: string; rowLength?: number; isImage: boolean };
  elements(slice: Slice & Partial<Window>): Elements;
  overview(slice: Slice, layout: { width: number; height: number; rowLength?: number; lane?: number }): Overview;
  changes(slice: Slice & Partial<Window>, listing: { most?: number; block?: [number, number] }): Changes;
  stats(slice: Slice): Stats;
  firstNan(slice: Slice): number | null;
  showOrigin(type: string, index: number): void;
  export(slice: Slice, rowLength?: number): void;
}

export interface GroupQuestions {
  subject(): string;
  print(expression: string): Printed;
  goTo(id: Id): void;
}

export type Call<F> = F extends (...given: infer A) => infer R ? (...given: A) => Promise<R> : never;
export type Answers<Questions> = { [Name in keyof Questions]: Call<Questions[Name]> };

export interface Question {
  number: number;
  name: string;
  given: unknown[];
}

export interface DebuggeeState {
  phase: "running" | "stopped" | "ended";
}

export type ToView = { number: number; answer?: unknown; error?: string } | DebuggeeState;

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
