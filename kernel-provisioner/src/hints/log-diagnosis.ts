import type { LogDiagnosis } from '../../../protocol/views';
import { SUMMARIES } from '../diagnosis/summaries';
import type { Finding } from '../diagnosis/tally';
import { hintFor, type Setting } from '.';

/** What was found in a log, or that nothing was. */
export function present(finding: Finding | undefined, setting: Setting = {}): LogDiagnosis {
  const { cause = 'none', evidence, hint, line = null, times = 0 } = finding ?? {};
  return {
    cause,
    evidence: evidence ?? null,
    hint: hint ?? hintFor(cause, { ...setting, evidence }),
    ...{ summary: SUMMARIES[cause], source: null, line, times, workers: 0 }
  };
}
