// The data of the `cl` commands, as `clgdb dap` hands it on.

/** A NaN, an infinity, a negative zero or an integer beyond 2^53 comes as text. */
export type Value = number | string | boolean | null | Value[] | { [field: string]: Value };
export type Id = [number, number, number];

export interface Place {
  file?: string;
  line?: number;
  column?: number;
}

export interface Elements {
  object: string;
  type: string;
  /** Of the whole object. A plain pointer has none. */
  count: number | null;
  values: Value[];
  notes: string[];
}

export interface Overview {
  width: number;
  height: number;
  block: [across: number, down: number];
  row_length: number;
  min: (number | null)[];
  max: (number | null)[];
  mean: (number | null)[];
  nonfinite: number[];
}

export interface Summary {
  min: number | null;
  max: number | null;
  mean: number | null;
  zeros: number;
  nan: number;
  inf: number;
  histogram: { from: number; to: number; count: number }[];
}

export type Stats = Partial<Summary> & { fields: (Summary & { field: string })[] };

export interface Identity {
  kernel: string;
  launch: number;
  dimensions: number;
  global_id: Id;
  group_id: Id;
  local_id: Id;
}

export interface WorkItem extends Identity {
  state: string;
  location: Place;
}

export interface Focus extends WorkItem {
  global_size: Id;
  global_offset: Id;
  note: string | null;
}

export interface Printed {
  type: string;
  location: Place;
  focus: Identity;
  size: Id;
  items: { global_id: Id; reached: boolean; value: Value }[];
}

export interface Finding {
  pid: number;
  id: number;
  kind: string;
  severity: "error" | "warning" | "note";
  count: number;
  message: string;
  help?: string;
  location?: Place;
  related: { label: string; location?: Place; stack?: Place[] }[];
}
