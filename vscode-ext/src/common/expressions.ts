// The expression that a hover in a kernel asks about.

const NAME = /[A-Za-z_]\w*$/;
/** Such a subscript would change something, or cost a call. The ids of a work-item do neither. */
const HAS_EFFECT = /\+\+|--|[^=!<>]=[^=]|\b(?!get_)\w+\s*\(/;
const LANES = /^\.(?:[xyzw]{1,4}|[rgba]{1,4}|[sS][\da-fA-F]+|lo|hi|even|odd)\b/;

/** Where the subscript that ends the text starts. */
function startOfSubscript(text: string): number | undefined {
  for (let [at, depth] = [text.length - 1, 0]; at >= 0; at--) {
    depth += Number(text[at] === "]") - Number(text[at] === "[");
    if (depth === 0) return HAS_EFFECT.test(text.slice(at)) ? undefined : at;
  }
  return undefined;
}

/** The name at `column`, with all that it is a member of, and with the lanes that are taken from it. */
export function expressionAt(line: string, column: number): [start: number, end: number] | undefined {
  let end = column + (/^\w*/.exec(line.slice(column))?.[0].length ?? 0);
  let start = /\w*$/.exec(line.slice(0, end))?.index ?? end;
  if (!/^[A-Za-z_]/.test(line.slice(start, end)) || /^\s*\(/.test(line.slice(end)) || line.slice(0, start).includes("//")) return undefined;
  for (let link; (link = /(?:\.|->)$/.exec(line.slice(0, start))); ) {
    let at: number | undefined = link.index;
    while (at !== undefined && line[at - 1] === "]") at = startOfSubscript(line.slice(0, at));
    const owner = at === undefined ? null : NAME.exec(line.slice(0, at));
    // A lone member's name could be taken for a variable's.
    if (!owner) return undefined;
    start = owner.index;
  }
  end += LANES.exec(line.slice(end))?.[0].length ?? 0;
  return [start, end];
}
