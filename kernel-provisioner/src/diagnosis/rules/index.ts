import * as progress from './progress';
import type { Cause } from '../../../../protocol/views';
import { Phrases } from '../phrases';
import { ENDINGS } from './endings';
import { NETWORK_AND_PERMISSIONS } from './network-and-permissions';
import type { Rule, Strength } from './rule';
import { SOFTWARE } from './software';
import { SUBMISSION } from './submission';

/**
 * What it means that a line holds a phrase: a cause, harmless noise, or a sign of how the run is
 * going.
 */
export type Meaning =
  | { kind: Strength; cause: Cause; hint?: string; isSetup?: boolean }
  | { kind: 'recovery'; cause: Cause }
  | { kind: 'noise' | 'noise-with-trace' | 'fallout' | 'failure' }
  | { kind: 'shutdown' | 'termination' | 'serving' | 'work' | 'progress' | 'success' };

/** Where one line fits two, the earlier wins: an OutOfMemoryError may be about threads or disk. */
const RULES: Rule[] = [...SUBMISSION, ...ENDINGS, ...SOFTWARE, ...NETWORK_AND_PERMISSIONS];

const mean = (phrases: string[], meaning: Meaning) =>
  phrases.map((phrase): [string, Meaning] => [phrase, meaning]);

const phrasesOf = (...kinds: Strength[]) =>
  RULES.flatMap(({ cause, hint, isSetup, ...rule }) =>
    kinds.flatMap(kind => mean(rule[kind] ?? [], { kind, cause, hint, isSetup }))
  );

let phrases: Phrases<Meaning> | undefined;

/** The index of all the rules' phrases. It is built at the first call. */
export function rules(): Phrases<Meaning> {
  return (phrases ??= new Phrases([
    ...mean(progress.TERMINATIONS, { kind: 'termination' }),
    ...mean(progress.NOISE_WITH_TRACE, { kind: 'noise-with-trace' }),
    ...mean(progress.NOISE, { kind: 'noise' }),
    ...phrasesOf('verdict', 'proof', 'suspicion'),
    ...phrasesOf('symptom'),
    ...mean(progress.FAILURES, { kind: 'failure' }),
    ...mean(progress.FALLOUT, { kind: 'fallout' }),
    ...mean(progress.SUCCESSES, { kind: 'success' }),
    ...mean(progress.SHUTDOWNS, { kind: 'shutdown' }),
    ...mean(progress.SERVING, { kind: 'serving' }),
    ...mean(progress.WORK, { kind: 'work' }),
    ...mean(progress.PROGRESS, { kind: 'progress' }),
    ...progress.RECOVERIES.flatMap(([cause, each]) => mean(each, { kind: 'recovery', cause }))
  ]));
}
