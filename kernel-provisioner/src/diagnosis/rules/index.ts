import * as course from './course';
import type { Cause } from '../../../../protocol/views';
import { Phrases } from '../phrases';
import { ENDINGS } from './endings';
import type { Sign, Strength } from './rule';
import { SOFTWARE } from './software';
import { SUBMISSION } from './submission';
import { SURROUNDINGS } from './surroundings';

export type Meaning =
  | { kind: Strength; cause: Cause; hint?: string; isSetup?: boolean }
  | { kind: 'recovery'; cause: Cause }
  | { kind: 'noise' | 'noise-with-trace' | 'fallout' | 'failure' }
  | { kind: 'shutdown' | 'termination' | 'serving' | 'work' | 'progress' | 'success' };

/** Where one line fits two, the earlier wins: an OutOfMemoryError may be about threads or disk. */
const SIGNS: Sign[] = [...SUBMISSION, ...ENDINGS, ...SOFTWARE, ...SURROUNDINGS];

const mean = (phrases: string[], meaning: Meaning) =>
  phrases.map((phrase): [string, Meaning] => [phrase, meaning]);

const signs = (...kinds: Strength[]) =>
  SIGNS.flatMap(({ cause, hint, isSetup, ...sign }) =>
    kinds.flatMap(kind => mean(sign[kind] ?? [], { kind, cause, hint, isSetup }))
  );

let phrases: Phrases<Meaning> | undefined;

export function rules(): Phrases<Meaning> {
  return (phrases ??= new Phrases([
    ...mean(course.TERMINATIONS, { kind: 'termination' }),
    ...mean(course.NOISE_WITH_TRACE, { kind: 'noise-with-trace' }),
    ...mean(course.NOISE, { kind: 'noise' }),
    ...signs('verdict', 'proof', 'suspicion'),
    ...signs('symptom'),
    ...mean(course.FAILURES, { kind: 'failure' }),
    ...mean(course.FALLOUT, { kind: 'fallout' }),
    ...mean(course.SUCCESSES, { kind: 'success' }),
    ...mean(course.SHUTDOWNS, { kind: 'shutdown' }),
    ...mean(course.SERVING, { kind: 'serving' }),
    ...mean(course.WORK, { kind: 'work' }),
    ...mean(course.PROGRESS, { kind: 'progress' }),
    ...course.RECOVERIES.flatMap(([cause, each]) => mean(each, { kind: 'recovery', cause }))
  ]));
}
