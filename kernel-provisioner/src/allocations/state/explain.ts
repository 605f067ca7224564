/**
 * Turns a failure into the diagnosis that the user gets, with a hint for this allocation's
 * profile.
 */
import type { Diagnosis } from '../../../../protocol/views';
import { firstSentence } from '../../diagnosis/output';
import { hintFor } from '../../hints';
import type { Failure } from '../../model/failure';
import type { Profile } from '../../model/profile';
import { headKey, type AllocationRecord, type OutlivedFailure } from './record';

/** Before there is a kernel, or even a profile, there is little to go by. */
type Known = Pick<AllocationRecord, 'workers' | 'agents' | 'tag'> & { profile?: Profile };

function memoryOf(record: Known, worker?: string): number | undefined {
  const { profile, workers, agents } = record;
  if (worker) {
    return workers.find(({ id }) => id === worker)?.memory ?? profile?.workers?.memory;
  }
  return typeof profile?.memory === 'number'
    ? profile.memory
    : agents[headKey(record)]?.facts.memory;
}

/** The summary, evidence and next step for a failure. */
export function explain(record: Known, failure: Failure & Partial<OutlivedFailure>): Diagnosis {
  const { cause, message, evidence, source, subject = 'job', worker } = failure;
  const summary = firstSentence(message);
  const setting = { evidence, subject, profile: record.profile, memory: memoryOf(record, worker) };
  return {
    cause,
    summary,
    hint: message.slice(summary.length).trim() || hintFor(cause, setting),
    evidence: evidence ?? summary,
    source: source ?? 'job'
  };
}

/** A diagnosis as text, for the job log and for messages. */
export function formatDiagnosis({ summary, evidence, hint }: Diagnosis): string {
  return `${summary} ${hint}${evidence === summary ? '' : `\n${evidence}`}`;
}
