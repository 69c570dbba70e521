// Splits a command line as the user types it.

/** Spaces part words, except within single or double quotes. Nothing is expanded. */
export function words(line: string): string[] {
  const found = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return found.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}
