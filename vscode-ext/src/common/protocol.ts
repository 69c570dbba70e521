// Generated from core/protocol. To update it, run
// UPDATE_GENERATED=1 cargo test --release -p clgdb-protocol

/** The data of each `cl` command. */
export interface Commands {
  "read": Elements;
  "stats": Stats;
  "overview": Overview;
  "find": Matches;
  "diff": Differences;
  "changes": Changes;
  "save": Saved;
  "write": Written;
  "info OBJECT": ObjectFacts;
  "info LIST": ObjectList;
  "info queues": QueueList;
  "info findings": FindingList;
  "info breakpoints": BreakpointList;
  "calls": CallList;
  "log": BuildLog;
  "source": ProgramText;
  "break": AddedBreakpoint;
  "watch": ListedBreakpoint;
  "delete": ChangedBreakpoints;
  "enable": ChangedBreakpoints;
  "disable": ChangedBreakpoints;
  "item": Focus;
  "back": Focus;
  "where": LaunchStack;
  "items": WorkGroup;
  "print": Printed;
  "lines": TracedLines;
  "launches": PastLaunches;
  "why": Origin;
  "reload": Reloaded;
  "capture": Captured;
  "set": SettingList;
  "show": SettingList;
  "help": Help;
}

/** The requests that clgdb adds to DAP. */
export interface Requests {
  "clgdb/command": { arguments: CommandArguments; reply: unknown };
  "clgdb/elements": { arguments: ElementsArguments; reply: Elements };
  "clgdb/overview": { arguments: OverviewArguments; reply: Overview };
  "clgdb/changes": { arguments: ChangesArguments; reply: Changes };
  "clgdb/workItem": { arguments: WorkItemArguments; reply: Focus };
}

export type Access = "read-write" | "read-only" | "write-only";

/** A new breakpoint. */
export interface AddedBreakpoint {
  /** The 2 of `cl#2`. */
  number: number;
  enabled: boolean;
  hits: number;
  /** Completes the sentence "It stops ...". */
  description: string;
  trigger: Trigger;
  /** Whether it replaces the breakpoint on every error that a session starts with. */
  replaced_default: boolean;
  /** What the user should know at once, such as that no kernel has the name yet. */
  remark: string | null;
}

export type AddressSpace = "global" | "constant" | "local";

/** One argument of a kernel. */
export interface ArgumentFacts {
  index: number;
  name: string | null;
  type: string | null;
  /** Null until the argument is set. */
  value: string | null;
  object: ObjectId | null;
  set_by: Frame | null;
}

export interface AwaitedEvent {
  event: ObjectId;
  /** The OpenCL function that made the event. */
  call: string;
  status: string;
  created_by: Frame | null;
}

/** One bar of a histogram. For integers both ends are included; for floats, `to` only in the last bin. */
export interface Bin {
  from: number;
  to: number;
  count: number;
}

export type BreakpointChange = "deleted" | "enabled" | "disabled";

export interface BreakpointList {
  breakpoints: ListedBreakpoint[];
}

/** A program's whole build log. */
export interface BuildLog {
  program: ObjectId;
  state: BuildState;
  options: string;
  log: string;
}

export type BuildState = "not-built" | "compiled" | "built" | "failed";

export interface CallArgument {
  name: string;
  value: string;
}

/** The last OpenCL calls, oldest first. */
export interface CallList {
  calls: RecordedCall[];
}

/** The file for a launch's capture. */
export interface Captured {
  file: string;
  /** If false, the next launch will be saved. */
  saved: boolean;
}

export interface ChangedBreakpoints {
  change: BreakpointChange;
  numbers: number[];
}

export interface ChangedElement {
  index: number;
  before: Value;
  after: Value;
}

/** How an object has changed since the last stop at which it was compared. */
export interface Changes {
  object: string;
  /** How many stops back the earlier contents are from, or 0 for `OBJECT@N+`. Null if there are none, so nothing was compared. */
  stops_ago: number | null;
  compared: number;
  /** All the elements that have changed. `changes` lists only the first ones. */
  total: number;
  changes: ChangedElement[];
  notes: string[];
}

export interface ChangesArguments {
  /** A name such as `buffer#3`, an expression of the program, or `KERNEL.ARG`. */
  object: string;
  /** The type to read the elements as. The default, or an empty text, is the object's own. */
  type?: string | null;
  start?: number | null;
  count?: number | null;
  /** Lays the elements out in rows of this length. */
  rowLength?: number | null;
  /** The frame in which `object` is evaluated. The default is the frame of the stop. */
  frameId?: number | null;
  /** Keeps these columns of each row, from the first up to but not including the second. */
  columns?: [number, number] | null;
  /** Lists one change in each block of so many elements across and down, as in an overview's cells. */
  block?: [number, number] | null;
  /** The most changes to list. The default, and the limit, is 65,536. */
  most?: number | null;
}

/** Where kernel checks run. */
export type CheckedOn = "device" | "engine";

/** Where a breakpoint is, as the user named it. */
export type CodeLocation = { kernel: string } | { function: string } | { line: { file: string; line: number } };

export interface CommandArguments {
  /** A `cl` command, such as `info buffers`. */
  command: string;
  /** The frame in which expressions are evaluated. The default is the frame of the stop. */
  frameId?: number | null;
}

export interface CommandDetail {
  /** The event that the application got for it. */
  event?: ObjectId | null;
  kernel?: ObjectId | null;
  /** Its wait list. */
  waits_for?: ObjectId[];
  /** The memory objects that it may write. */
  writes?: ObjectId[];
}

export interface CommandHelp {
  name: string;
  usage: string;
  /** One line. */
  summary: string;
  help: string;
}

/** The context that an object belongs to. A context itself has its devices here. */
export type ContextFacts = ObjectId | { devices: ObjectId[] };

export interface Contribution {
  name: string;
  value: string | null;
  line: PastLine | null;
}

/** What a kernel can see of the real device, and the limits that a launch must keep. */
export interface Device {
  name: string;
  vendor: string;
  platform: string;
  /** `CL_DEVICE_TYPE`. */
  type_bits: number;
  /** The device's OpenCL version as `__OPENCL_VERSION__` gives it: 120, 300. */
  version: number;
  /** The newest OpenCL C that it compiles, in the same form. */
  c_version: number;
  extensions: string[];
  /** OpenCL C 3.0's feature macros, such as `__opencl_c_fp64`. */
  features: string[];
  embedded_profile: boolean;
  image_support: boolean;
  address_bits: number;
  max_work_group_size: number;
  max_work_item_sizes: [number, number, number];
  local_memory_size: number;
  max_allocation_size: number;
  /** In bytes. */
  base_address_alignment: number;
  non_uniform_groups: boolean;
}

/** One number that differs. */
export interface Difference {
  index: number;
  /** The lane or field, such as `.x`. It is empty for a scalar. */
  part: string;
  value: Value;
  other: Value;
}

/** How an object differs from a file or from another object. */
export interface Differences {
  object: string;
  other: string;
  compared: number;
  /** All the elements that differ. `differences` lists only the first ones. */
  total: number;
  differences: Difference[];
  largest: Difference | null;
  notes: string[];
}

/** The first point at which two runs of a work-item differ. */
export interface Divergence {
  work_item: NamedItem;
  kind: DivergenceKind;
  lines: [PastLine | null, PastLine | null];
  /** The variable or the element. Absent for a condition, and in a run that does not come to this point. */
  names: [string | null, string | null];
  values: [string | null, string | null];
}

export type DivergenceKind = "condition" | "write" | "read" | "atomic";

export interface ElementDifference {
  /** Such as `out[17].x`. */
  name: string;
  values: [string, string];
}

/** A range of an object's elements. */
export interface Elements {
  /** The object's own name if it has one, or else the expression. */
  object: string;
  type: string;
  /** The elements in the whole object. It is unknown for a plain pointer. */
  count: number | null;
  from: number;
  /** The index after the last element. */
  to: number;
  /** The number of values along each axis, outermost first. */
  shape: number[];
  /** What the user should know about the values, such as that a write is still queued. */
  notes: string[];
  values: Value[];
}

export interface ElementsArguments {
  /** A name such as `buffer#3`, an expression of the program, or `KERNEL.ARG`. */
  object: string;
  /** The type to read the elements as. The default, or an empty text, is the object's own. */
  type?: string | null;
  start?: number | null;
  count?: number | null;
  /** Lays the elements out in rows of this length. */
  rowLength?: number | null;
  /** The frame in which `object` is evaluated. The default is the frame of the stop. */
  frameId?: number | null;
  /** Keeps these columns of each row, from the first up to but not including the second. */
  columns?: [number, number] | null;
}

export interface Field {
  name: string;
  offset: number;
  type: Type;
}

/** Statistics of one field of a struct. */
export interface FieldSummary {
  field: string;
  /** The numbers, of which a vector has one in each lane. */
  count: number;
  min: number | null;
  max: number | null;
  mean: number | null;
  /** The standard deviation. */
  deviation: number | null;
  zeros: number;
  nan: number;
  inf: number;
  histogram: Bin[];
}

export interface Finding {
  version: number;
  pid: number;
  /** Counts from 1 in each process. */
  id: number;
  kind: Kind;
  severity: Severity;
  /** How often this fault happened at this place. */
  count: number;
  /** One line. */
  message: string;
  /** The line that the user must look at. Absent when the code has no line information. */
  location?: Location | null;
  /** The text of that line, by which a suppression knows it after it has moved. */
  source_line?: string | null;
  kernel?: KernelContext | null;
  /** The kernel's parameter or variable whose memory the fault is about. */
  variable?: string | null;
  /** The stack inside the kernel, innermost first. Absent for a fault in the kernel's own body, or found on the device. */
  kernel_stack?: Frame[];
  /** The host's stack, innermost first, without clgdb's or the loader's frames. */
  stack: Frame[];
  related: Related[];
  /** The OpenCL function. */
  call?: string | null;
  /** The error that the call gave. */
  code?: number | null;
  /** Lines to show as they are: a build log, a struct's layout, a chain of events. */
  detail?: string | null;
  /** What to do about it. */
  help?: string | null;
  /** If present, the part of `message` that makes this one finding, at whatever place it happens. */
  cause?: string | null;
  /** The text of those of its lines that `#line` puts in a missing file. */
  quotes?: Quote[];
}

/** The process's findings, oldest first. */
export interface FindingList {
  findings: Finding[];
}

/** The work-item in focus, and its launch. */
export interface Focus {
  kernel: string;
  /** Counts from 1 for each kernel name. */
  launch: number;
  dimensions: number;
  global_id: [number, number, number];
  group_id: [number, number, number];
  local_id: [number, number, number];
  state: ItemState;
  /** The system's id of its thread. With the setting `group_threads` off, it is 0 until the work-item stops. */
  thread: number;
  function: string;
  location: Location;
  global_size: [number, number, number];
  local_size: [number, number, number];
  global_offset: [number, number, number];
  /** The names of the kernel's variables and parameters in local memory. */
  local_memory: string[];
  /** Why a move did not end as asked. */
  note: string | null;
}

/** One frame of a call stack. Code without debug information has only `module`, and perhaps `function`. */
export interface Frame {
  function?: string | null;
  file?: string | null;
  line?: number | null;
  /** The binary and the offset in it, such as `libapp.so+0x1a2b`. */
  module?: string | null;
}

export interface Help {
  commands: CommandHelp[];
}

/** Which work-item of which launch. */
export interface Identity {
  kernel: string;
  /** Counts from 1 for each kernel name. */
  launch: number;
  dimensions: number;
  global_id: [number, number, number];
  group_id: [number, number, number];
  local_id: [number, number, number];
}

export interface ImageLayout {
  shape: ImageShape;
  /** `cl_channel_order`. */
  channel_order: number;
  /** `cl_channel_type`. */
  channel_type: number;
  /** Bytes in a pixel. */
  pixel_size: number;
  /** Width, height and depth, as a `region` of the API counts them: an array's length takes the first unused axis, and the others are 1. */
  extent: [number, number, number];
  /** Bytes from one pixel to the next along the second and the third axis of `extent`. */
  pitch: [number, number];
}

export type ImageShape = "1d" | "1d-buffer" | "1d-array" | "2d" | "2d-array" | "3d";

/** The work-items in which a breakpoint may stop. */
export type ItemFilter = "all" | "first" | { item: [number, number, number] } | { group: [number, number, number] };

export type ItemState = "not-started" | "running" | "at-barrier" | "finished" | "waiting";

/** The launch, and perhaps the work-item, in which a fault happened. */
export interface KernelContext {
  name: string;
  device: string;
  /** Counts from 1 for each kernel name. */
  launch: number;
  work_item?: [number, number, number] | null;
  /** Which of the two found the fault. Absent unless a kernel check did. */
  checked_on?: CheckedOn | null;
}

export interface KernelFacts {
  name: string;
}

export interface KernelSignature {
  name: string;
  parameters: Parameter[];
  /** The line with the kernel's name. */
  location: Location | null;
  /** From `reqd_work_group_size`. */
  required_group_size: [number, number, number] | null;
}

/** A `cl break` in a kernel. */
export interface KernelTrigger {
  place: CodeLocation;
  items: ItemFilter;
  launch: number | null;
  /** An expression of OpenCL C. */
  condition: string | null;
}

export type Kind = "api-error" | "build-error" | "invalid-handle" | "use-after-release" | "leak" | "arg-mismatch" | "thread-safety" | "mapping" | "host-pointer" | "acquire" | "deadlock" | "out-of-bounds" | "data-race" | "barrier-divergence" | "uninitialized" | "access-flags" | "misaligned" | "divide-by-zero" | "nan" | "device-mismatch" | "device-overrun" | "unsupported" | "command-race" | "image-use" | "aliasing" | "printf-format" | "overflow" | "assertion";

/** Where the host enqueued the launch that is being stepped. */
export interface LaunchStack {
  kernel: string;
  launch: number;
  /** Innermost first. In a Python program these are Python's frames. */
  stack: Frame[];
}

/** One of clgdb's breakpoints. */
export interface ListedBreakpoint {
  /** The 2 of `cl#2`. */
  number: number;
  enabled: boolean;
  hits: number;
  /** Completes the sentence "It stops ...". */
  description: string;
  trigger: Trigger;
}

export interface Location {
  file: string;
  line: number;
  column?: number | null;
}

/** The first number of an element that passes a test. */
export interface Match {
  index: number;
  /** The lane or field, such as `.x`. It is empty for a scalar. */
  part: string;
  value: Value;
}

/** The elements that pass a test. */
export interface Matches {
  object: string;
  test: string;
  searched: number;
  /** All the elements that match. `matches` lists only the first ones. */
  total: number;
  matches: Match[];
  notes: string[];
}

export interface NamedItem {
  global_id: [number, number, number];
  /** Such as `work-item (5,2)`. */
  name: string;
}

export interface ObjectDifference {
  /** The kernel's parameter, or else the object. */
  name: string;
  object: ObjectId;
  differing: number;
  total: number;
  first: ElementDifference;
  worst: ElementDifference;
}

/** All that is known of one object. The optional fields depend on its kind. */
export interface ObjectFacts {
  id: ObjectId;
  kind: ObjectKind;
  summary: string;
  handle: number;
  /** Null where OpenCL counts none. */
  references: number | null;
  context?: ContextFacts | null;
  parent: ObjectId | null;
  /** The user's frame in `created`. */
  created_by: Frame | null;
  /** The stack that created it, innermost first. */
  created: Frame[];
  /** The stack that released it. Null while it lives. */
  released: Frame[] | null;
  /** A memory object's size in bytes. */
  size?: number;
  flags?: string;
  /** Where a sub-buffer starts in its parent, in bytes. */
  offset?: number;
  host_pointer?: number | null;
  /** The `KERNEL.ARG` that the memory was last given as. */
  parameter?: string | null;
  /** The type that `parameter` points to. */
  element_type?: string | null;
  /** The number of elements of that type. */
  count?: number | null;
  last_writer?: Writer | null;
  platform?: PlatformFacts | null;
  device?: Device | null;
  image?: ImageLayout | null;
  sampler?: Sampler | null;
  /** Its `source` and `log` are left empty, since `cl source` and `cl log` give them. */
  program?: ProgramDetail | null;
  kernel?: KernelFacts | null;
  command?: CommandDetail | null;
  /** A kernel's arguments. */
  arguments?: ArgumentFacts[] | null;
  /** A queue's properties. */
  properties?: string | null;
  /** An event's status. */
  status?: string | null;
}

/** A name such as `buffer#3`. Numbers count from 1 for each kind, and are never used again. */
export type ObjectId = string;

export type ObjectKind = "platform" | "device" | "context" | "queue" | "buffer" | "image" | "pipe" | "sampler" | "program" | "kernel" | "event" | "command-buffer" | "semaphore" | "svm" | "command";

/** One page of a list of live objects. */
export interface ObjectList {
  /** The objects in the whole list. */
  total: number;
  /** The index of the page's first object. */
  from: number;
  objects: ObjectRow[];
}

/** An object in a list. */
export interface ObjectRow {
  id: ObjectId;
  /** The few facts that tell it from others of its kind. */
  summary: string;
  /** Null where OpenCL counts none. */
  references: number | null;
  created_by: Frame | null;
  /** The `KERNEL.ARG` that a memory object was last given as. */
  parameter?: string | null;
}

/** Where an element's value came from. */
export interface Origin {
  element: string;
  value: string | null;
  /** Absent if no command that was kept has written it. */
  command: PastCommand | null;
  work_item: NamedItem | null;
  line: PastLine | null;
  /** Which of the work-item's visits to that line wrote it, from 1. */
  visit: number;
  /** The variables that the value and its place were computed from, the nearest first, each with the line that set it. */
  variables: Contribution[];
  /** The first of the elements that it was computed or copied from, each with the line that read it. */
  sources: Contribution[];
  /** How many such elements there are. */
  source_count: number;
  notes: string[];
}

/** A grid in which each cell sums up a block of elements. The lists of cells go row by row. */
export interface Overview {
  object: string;
  type: string;
  /** The cells in a row of the grid. */
  width: number;
  height: number;
  /** The elements that a cell covers, across and down. */
  block: [number, number];
  /** The elements in a row of the object. */
  row_length: number;
  /** Null for a cell with no finite number, as are `max` and `mean`. */
  min: (number | null)[];
  max: (number | null)[];
  mean: (number | null)[];
  /** The NaNs and infinities in each cell. */
  nonfinite: number[];
  notes: string[];
}

export interface OverviewArguments {
  /** A name such as `buffer#3`, an expression of the program, or `KERNEL.ARG`. */
  object: string;
  /** The type to read the elements as. The default, or an empty text, is the object's own. */
  type?: string | null;
  start?: number | null;
  count?: number | null;
  /** Lays the elements out in rows of this length. */
  rowLength?: number | null;
  /** The frame in which `object` is evaluated. The default is the frame of the stop. */
  frameId?: number | null;
  /** Takes only this number of each vector or struct, counted from 0. */
  lane?: number | null;
  /** The most cells that the grid may have across. */
  width: number;
  /** The most cells that the grid may have down. */
  height: number;
}

export interface Parameter {
  name: string;
  /** As a user would write it: `global const float *`. */
  type_name: string;
  kind: ParameterKind;
}

export type ParameterKind = "sampler" | { value: Type } | { pointer: { space: AddressSpace; element: Type; is_const: boolean; is_restrict: boolean } } | { image: Access } | "other";

/** One command of a recording or of the debugger's history. */
export interface PastCommand {
  /** From 1, among all of the process's commands. `OBJECT@N` is an object before command N, and `OBJECT@N+` after it. */
  number: number;
  /** Such as `launch 3 of blur`, or the name of the call. */
  title: string;
  caller: Frame | null;
  /** The objects of a launch whose memory was kept. */
  objects: PastObject[];
  /** Why its memory was not kept. */
  missing: string | null;
}

export interface PastLaunches {
  /** The oldest first. */
  launches: PastCommand[];
  notes: string[];
}

/** A line of a kernel, as it was when the launch ran. */
export interface PastLine {
  location: Location;
  text: string;
}

export interface PastObject {
  id: ObjectId;
  /** The first parameter that it was given to. */
  parameter: string | null;
  /** Absent if the launch had not ended. */
  has_changed: boolean | null;
}

/** A pause has stopped in the host, since the kernel that it waits for runs on the device. */
export interface PausedOutside {
  kernel: string;
}

/** A command that is not known to have finished. */
export interface PendingCommand {
  id: ObjectId;
  call: string;
  status: string;
  kernel: string | null;
  event: ObjectId | null;
  enqueued_by: Frame | null;
  /** The command before it in an in-order queue. */
  behind: ObjectId | null;
  /** The events of its wait list that are not complete. */
  waits_for: AwaitedEvent[];
}

export interface PlatformFacts {
  name: string;
  version: string;
}

/** One expression's value in each work-item of the group. */
export interface Printed {
  expression: string;
  type: string;
  /** The line on which the expression was evaluated. */
  location: Location;
  focus: Identity;
  /** The group's extent on each axis. */
  size: [number, number, number];
  /** In the order of their local ids. */
  items: PrintedItem[];
}

export interface PrintedItem {
  global_id: [number, number, number];
  /** Whether the work-item comes to the line. */
  reached: boolean;
  /** Null if it does not, or if the expression reads out of bounds, divides by zero, or writes. */
  value: Value | null;
}

export interface ProgramDetail {
  origin: ProgramOrigin;
  state: BuildState;
  source: string | null;
  /** Empty until something has needed it. */
  map: SourceMap;
  options: string;
  /** The whole log, with the user's files and lines in place of the driver's. */
  log: string;
  kernel_names: string[];
  /** Absent until clang has read the source, and when it cannot. */
  interface: ProgramInterface | null;
}

/** What a program declares. */
export interface ProgramInterface {
  kernels: KernelSignature[];
  /** The program's own structs, unions and typedefs, by name. */
  types: { [name: string]: Type };
  /** Whether the program has variables in global memory, whose values last from one launch to the next. */
  has_program_variables: boolean;
}

export type ProgramOrigin = "source" | "binary" | "il" | "built-in" | "linked";

/** A program's text, and the files that its lines come from. */
export interface ProgramText {
  program: ObjectId;
  source: string;
  /** In rising order of `text_line` and `text_column`, starting at 1. */
  spans: Span[];
}

/** An object in a list. */
export interface Queue {
  id: ObjectId;
  /** The few facts that tell it from others of its kind. */
  summary: string;
  /** Null where OpenCL counts none. */
  references: number | null;
  created_by: Frame | null;
  /** The `KERNEL.ARG` that a memory object was last given as. */
  parameter?: string | null;
  /** Oldest first. */
  pending: PendingCommand[];
}

/** The queues, with the commands that have not finished. */
export interface QueueList {
  /** Whether the driver has just been asked what has finished. */
  up_to_date: boolean;
  queues: Queue[];
}

/** The text of one of a finding's lines. */
export interface Quote {
  location: Location;
  text: string;
}

/** A call with its arguments decoded. */
export interface RecordedCall {
  function: string;
  arguments: CallArgument[];
  /** `CL_SUCCESS`, an error's name or the new object. Absent while the call runs. */
  result: string | null;
  /** The error code. Null while the call runs. */
  code: number | null;
  /** The system's id of the calling thread. */
  thread: number;
  caller: Frame | null;
}

/** Another place that explains a finding, such as where a buffer was created. */
export interface Related {
  label: string;
  location?: Location | null;
  stack?: Frame[];
}

/** What `cl reload` has built again. */
export interface Reloaded {
  programs: ObjectId[];
  /** Whether the launch that was being stepped has started again. */
  has_restarted: boolean;
  /** Why it has not, or has stopped elsewhere. */
  note: string | null;
}

/** What `clgdb diff --json` prints. Each pair has the first run's, and then the second's. */
export interface RunDifference {
  agree: boolean;
  /** How many pairs of commands were compared, up to the first that differs. */
  compared: number;
  /** The first whose results differ. */
  commands: [PastCommand, PastCommand] | null;
  results: ObjectDifference[];
  /** What already differed when that command began: inputs, arguments, sizes, source or options. */
  earlier: string[];
  divergence: Divergence | null;
  /** The commands so far that the other run lacks. */
  extra: [PastCommand[], PastCommand[]];
  notes: string[];
}

/** The fields hold the API's constants. */
export interface Sampler {
  normalized_coordinates: boolean;
  addressing_mode: number;
  filter_mode: number;
}

/** The file that an object's contents were written to. */
export interface Saved {
  object: string;
  type: string;
  /** The number of elements along each axis, outermost first. */
  shape: number[];
  file: string;
  notes: string[];
}

export type Scalar = "bool" | "char" | "uchar" | "short" | "ushort" | "int" | "uint" | "long" | "ulong" | "half" | "float" | "double";

export interface SettingList {
  settings: SettingRow[];
}

export interface SettingRow {
  name: string;
  value: string;
  help: string;
}

export type Severity = "warning" | "note" | "error";

/** Where the user sees each line of a program's text: a `.cl` file, a host file, or a copy that clgdb wrote. */
export interface SourceMap {
  /** In rising order of `text_line` and `text_column`, starting at 1. */
  spans: Span[];
}

/** Lines of a program's text that stand one after another in one of the user's files. */
export interface Span {
  /** The first of these lines in the program's text, from 1. The span ends where the next begins. */
  text_line: number;
  /** Where in that line it begins, from 1. One line of text can come from many, as when string literals without `\n` are joined. */
  text_column: number;
  file: string;
  file_line: number;
  /** How far right the text stands in the file, as inside a string literal. */
  column_offset: number;
}

/** Statistics of an object. A struct has them in `fields`, and any other type at the top. */
export interface Stats {
  object: string;
  type: string;
  elements: number;
  /** The numbers, of which a vector has one in each lane. */
  count?: number;
  min?: number | null;
  max?: number | null;
  mean?: number | null;
  /** The standard deviation. */
  deviation?: number | null;
  zeros?: number;
  nan?: number;
  inf?: number;
  histogram?: Bin[];
  fields: FieldSummary[];
  notes: string[];
}

/** Statistics of some numbers. NaNs and infinities count only in `count`, `nan` and `inf`. */
export interface Summary {
  /** The numbers, of which a vector has one in each lane. */
  count: number;
  min: number | null;
  max: number | null;
  mean: number | null;
  /** The standard deviation. */
  deviation: number | null;
  zeros: number;
  nan: number;
  inf: number;
  histogram: Bin[];
}

export interface TracedLine {
  location: Location;
  /** The work-items of the group that run the line, before this stop or after it. */
  work_items: number;
  /** How often the work-item in focus has come to the line so far. */
  visits: number;
  /** The private variables that the line names or changes, as the work-item in focus last left it. */
  variables: TracedVariable[];
}

/** What the group in focus does on each line of the kernel and of the functions that it calls. */
export interface TracedLines {
  focus: Identity;
  group_size: number;
  /** False if the group was not followed to its end, so that more work-items may run a line. */
  is_complete: boolean;
  /** In the order of their files and numbers. */
  lines: TracedLine[];
}

export interface TracedVariable {
  name: string;
  type: string;
  /** As `cl print` shows it. */
  value: string;
  /** Whether the line declared or changed it. */
  is_changed: boolean;
}

export type Trigger = { error: { globs: string[] } } | { finding: { kinds: Kind[] } } | { launch: { glob: string; after: boolean } } | { call: { glob: string; on: ObjectId | null } } | { kernel: KernelTrigger } | { watch: WatchedElement };

/** Typedefs are resolved, and an enum is its integer type. */
export type Type = "void" | { scalar: Scalar } | { vector: { element: Scalar; lanes: number } } | { array: { element: Type; length: number } } | { struct: { name: string; size: number; fields: Field[] } } | { pointer: { name: string } };

/** A value of one of a kernel's types. A vector or an array is a list, and a struct is an object. A NaN or an infinity is the text `nan`, `inf` or `-inf`. The DAP server also sends `-0` and integers beyond 2^53 as text. */
export type Value = number | string | Value[] | { [name: string]: Value } | null;

/** One element of a memory object. */
export interface WatchedElement {
  object: ObjectId;
  index: number;
  type: Type;
  /** The object that owns the storage, and where the element starts in it. */
  root: ObjectId;
  root_offset: number;
}

/** The work-items of the group in focus. */
export interface WorkGroup {
  /** The global id of the work-item in focus. */
  focus: [number, number, number];
  /** In the order of their local ids. */
  items: WorkItem[];
}

/** A work-item, and where it stands. */
export interface WorkItem {
  kernel: string;
  /** Counts from 1 for each kernel name. */
  launch: number;
  dimensions: number;
  global_id: [number, number, number];
  group_id: [number, number, number];
  local_id: [number, number, number];
  state: ItemState;
  /** The system's id of its thread. With the setting `group_threads` off, it is 0 until the work-item stops. */
  thread: number;
  function: string;
  location: Location;
}

export interface WorkItemArguments {
  /** The global id to move the focus to, of one to three numbers. A `stopped` event follows a move. */
  id?: number[] | null;
  frameId?: number | null;
}

/** The last command that was enqueued to write a memory object. */
export interface Writer {
  call: string;
  kernel: string | null;
  stack: Frame[];
}

/** An element that was changed, with its values as text. */
export interface Written {
  object: string;
  index: number;
  before: string;
  after: string;
  notes: string[];
}
