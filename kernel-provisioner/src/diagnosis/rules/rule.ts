import type { Cause } from '../../../../protocol/views';

/**
 * How strongly a phrase points to its cause.
 *
 * - `verdict`: the scheduler's word on why it ended a job.
 * - `proof`: the cause itself.
 * - `suspicion`: the cause, if the run failed. Healthy runs print it too.
 * - `symptom`: often follows from something else, and stands only where nothing better does.
 */
export type Strength = 'verdict' | 'proof' | 'suspicion' | 'symptom';

/** The phrases that point to one cause, by their strength. `phrases.ts` gives their syntax. */
export interface Rule extends Partial<Record<Strength, string[]>> {
  cause: Cause;
  /** A next step that is better than the cause's usual one. */
  hint?: string;
  /** It comes from loading a module or an environment, after which a script may just go on. */
  isSetup?: boolean;
}
