import type { LogDiagnosis } from '../../../protocol/views';
import type { Finding } from '../diagnosis/findings';
import { SUMMARIES } from '../diagnosis/summaries';
import { hintFor, type HintContext } from '.';

/** Turns what was found in a log, or that nothing was, into the user's diagnosis. */
export function diagnosisOfFinding(
  finding: Finding | undefined,
  context: HintContext = {}
): LogDiagnosis {
  const { cause = 'none', evidence, hint, line = null, times = 0 } = finding ?? {};
  return {
    cause,
    evidence: evidence ?? null,
    hint: hint ?? hintFor(cause, { ...context, evidence }),
    summary: SUMMARIES[cause],
    source: null,
    line,
    times,
    workers: 0
  };
}
