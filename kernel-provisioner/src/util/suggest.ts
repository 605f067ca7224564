import { distance } from 'fastest-levenshtein';

/** The candidate that `word` is most likely a slip for. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const tolerance = Math.max(2, Math.floor(word.length / 3));
  return candidates
    .map(candidate => ({ candidate, gap: distance(word.toLowerCase(), candidate) }))
    .filter(({ gap }) => gap <= tolerance)
    .sort((a, b) => a.gap - b.gap)[0]?.candidate;
}

/** A sentence that offers the nearest candidate, or else all of them. */
export function suggest(word: string, candidates: readonly string[]): string {
  const guess = nearest(word, candidates);
  if (guess) {
    return `Did you mean "${guess}"?`;
  }
  return candidates.length ? `Choose from: ${candidates.join(', ')}.` : 'There are none yet.';
}
