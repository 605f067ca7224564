/** Turns the output of a program that failed into a `Failure`. */
import type { Failure } from '../model/failure';
import type { Finding } from './findings';
import { readText } from './reader';
import { rules } from './rules';
import { statedFailure } from './stated';
import { SUMMARIES } from './summaries';

/** The first sentence of a message, which says what happened. */
export const firstSentence = (text: string): string =>
  /^[^]*?\.(?=\s+[A-Z`]|\n|$)/.exec(text)?.[0] ?? text;

/** Makes a `Failure` from a finding. `what` is a sentence on what became of the program. */
export function failureOf({ kind, cause, evidence, hint }: Finding, what: string): Failure {
  // The scheduler and the agent know who killed a process. A guess from its output must not stand in.
  const isGuess = kind === 'symptom' && (cause === 'out-of-memory' || cause === 'cancelled');
  const named = isGuess ? 'unknown' : cause;
  const why = SUMMARIES[named].replace(/^[A-Z](?=[a-z ])(?!ava)/, initial => initial.toLowerCase());
  const sentence = named === 'unknown' ? what : `${what.replace(/\.$/, '')}: ${why}`;
  return { cause: named, message: `${sentence} ${hint ?? ''}`.trim(), evidence };
}

/**
 * Chooses between the failure that Tether's own script stated and a finding in the output. The
 * stated one wins, unless its cause is unknown.
 */
export function joinStated(
  stated: Failure | null | undefined,
  found: Finding | null | undefined,
  what: string
): Failure | undefined {
  const isOwnLine = found?.evidence.startsWith('tether: [');
  if (!found || isOwnLine || (stated && stated.cause !== 'unknown')) {
    return stated ?? undefined;
  }
  return failureOf(found, stated ? firstSentence(stated.message) : what);
}

/** Explains the output of a program that is known to have failed. */
export function explainOutput(output: string, what: string): Failure | undefined {
  return joinStated(statedFailure(output), readText(output, true), what);
}

/** The last line of the output that proves a lack of memory. */
export function memoryEvidence(output: string): string | undefined {
  return output
    .split('\n')
    .findLast(line => {
      const meaning = rules().find(line)?.value;
      return (
        (meaning?.kind === 'proof' || meaning?.kind === 'verdict') &&
        meaning.cause === 'out-of-memory'
      );
    })
    ?.trim();
}
