/** What the directives of all batch schedulers, such as `#SBATCH` lines, have in common. */

/** Splits a scheduler's directive into words, in which nothing expands. A comment ends them. */
export function directiveWords(line: string, hashEndsWord: boolean): string[] {
  const words = [];
  for (const [word] of line.matchAll(/(?:"[^"]*"|'[^']*'|\\.|\S)+/g)) {
    const parts: string[] = word.match(/"[^"]*"|'[^']*'|\\.|[^]/g)!;
    const end = parts.findIndex((part, index) => part === '#' && (hashEndsWord || !index));
    const kept = end < 0 ? parts : parts.slice(0, end);
    if (kept.length) {
      words.push(kept.map(part => part.replace(/^(["'])(.*)\1$|^\\(.)$/, '$2$3')).join(''));
    }
    if (end >= 0) {
      break;
    }
  }
  return words;
}

/** Parses an amount of memory such as `4G` into MiB. Every unit is binary, and a bare number is MiB. */
export function parseBinarySize(text: string): number | undefined {
  const [, amount, unit = 'm'] =
    /^(\d+(?:\.\d+)?)(?:([kmgt])i?b?)?$/.exec(text.toLowerCase()) ?? [];
  return amount ? Math.ceil(Number(amount) * 1024 ** ('kmgt'.indexOf(unit) - 1)) : undefined;
}
