// The launch field `check`, as far as the switch for kernel checks cares.

type Checks = string | string[] | undefined;

const wordsOf = (checks: Checks) => [checks ?? "host"].flat().flatMap((it) => it.toLowerCase().split(/[\s,]+/)).filter(Boolean);

export function hasKernelChecks(checks: Checks): boolean {
  const last = wordsOf(checks).filter((word) => /^(no-)?(all|kernel)$/.test(word)).at(-1);
  return last === "all" || last === "kernel";
}

/** A kind that the list removes stays removed. */
export function withKernelChecks(checks: Checks): string {
  const words = wordsOf(checks);
  if (hasKernelChecks(checks)) return words.join();
  const start = words[0]?.startsWith("no-") ? ["host", "kernel"] : ["kernel"];
  return [...start, ...words.filter((word) => !["none", "no-kernel", "no-all"].includes(word))].join();
}
