// Earlier launches, an element's origin and the difference of two runs, as the editor shows them.
import type { Origin, PastCommand, PastLine, RunDifference } from "./protocol";

export interface OriginRow {
  label: string;
  description?: string;
  line?: PastLine | null;
  /** What `cl why` takes, for a row that leads further back or to the write itself. */
  ask?: string;
}

function place({ location: { file, line } }: PastLine): string {
  return `${file.replace(/.*\//, "")}:${line}`;
}

export function commandText({ number, title, caller }: PastCommand): string {
  return `command ${number}, ${title}${caller?.file ? `, at ${caller.file.replace(/.*\//, "")}:${caller.line}` : ""}`;
}

export function originRows({ command, work_item: item, line, variables, sources, source_count: count, notes }: Origin, element: string): OriginRow[] {
  const writer = command ? `${item ? `${item.name} of ` : ""}${commandText(command)}` : "no command in the history";
  const valued = ({ name, value }: { name: string; value: string | null }) => (value === null ? name : `${name} = ${value}`);
  const lineText = (at: PastLine | null) => (at ? `${place(at)}: ${at.text}` : "");
  return [
    { label: `${command?.missing ? "Perhaps written" : "Written"} by ${writer}`, description: lineText(line), line },
    ...(item ? [{ label: "Stop there", description: "in a copy of the launch", ask: `${element} go` }] : []),
    ...sources.map((it) => ({ label: `From ${valued(it)}`, description: "ask who wrote it", ask: it.name })),
    ...(count > sources.length ? [{ label: `and ${count - sources.length} more` }] : []),
    ...variables.map((it) => ({ label: `With ${valued(it)}`, description: lineText(it.line), line: it.line })),
    ...notes.map((note) => ({ label: `Note: ${note}` })),
  ];
}

/** One run's side of a difference. Both sides have the same lines, so that an editor can align them. */
export function runText({ agree, compared, commands, results, earlier, divergence, extra, notes }: RunDifference, side: 0 | 1): string {
  const block = (title: string, lines: string[]) => (lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`), ""] : []);
  const elements = results.flatMap(({ name, differing, total, first, worst }) => [
    `${name}: ${differing} of ${total} elements differ`,
    `first: ${first.name} = ${first.values[side]}`,
    `worst: ${worst.name} = ${worst.values[side]}`,
  ]);
  const line = divergence?.lines[side];
  const name = divergence?.names[side] ?? (divergence?.kind === "condition" ? "the condition" : "the value");
  const step = line ? [`${place(line)}: ${line.text}`, `${name} = ${divergence.values[side] ?? "?"}`] : ["no such step"];
  const verdict = agree ? `The runs agree in ${compared} commands.` : "No results differ, but the runs are not shown to agree.";
  return [
    ...(commands?.[side] ? block("The first command whose results differ", [commandText(commands[side]), ...elements]) : [verdict, ""]),
    ...block("Already different when it began", earlier),
    ...block(`Where ${divergence?.work_item.name} first differs`, divergence ? step : []),
    ...block("Only in this run", extra[side]?.map(commandText) ?? []),
    ...block("Notes", notes),
  ].join("\n");
}
