/** The part of the reducer that replaces workers which have failed. */
import type { Cause } from '../../../../protocol/views';
import type { AllocationStep } from './events';
import { endsAt } from './jobs';
import { headKey, type Worker } from './record';
import { activeWorkers, addWorkers, markForRemoval, type ExitHistory } from './scaling';
import { endingOfWorker } from './worker-failures';
import { jobOf } from './workers';

/**
 * The pause before a failed worker is replaced. It doubles with each replacement that does not
 * last.
 */
export const FIRST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 10 * 60_000;
/** A worker that has run this long clears the count of failures before it. */
export const LASTING_MS = 10 * 60_000;
/** After so many failures in a row, a worker is not replaced. */
export const MOST_FAILURES = 3;
/** A new job would hardly have started before the kernel's end. */
const TOO_LATE_MS = 60_000;

/** The next worker may well be luckier. */
const TRANSIENT: Cause[] = [
  'preempted',
  'node-failure',
  'time-limit',
  'scheduler-unreachable',
  'lost'
];
/** Someone wanted it gone, or the same request would be refused again. */
const FINAL: Cause[] = [
  'released',
  'cancelled',
  'bad-account',
  'bad-partition',
  'request-too-large',
  'bad-request',
  'auth'
];

function historyAfter(
  { upAt, goneAt = 0, earlyExits = 0, failures = 0 }: Worker,
  cause: Cause
): Required<ExitHistory> {
  const hasLasted = upAt !== undefined && (goneAt - upAt >= LASTING_MS || cause === 'time-limit');
  return {
    earlyExits: (hasLasted ? 0 : earlyExits) + 1,
    failures: (hasLasted ? 0 : failures) + +!TRANSIENT.includes(cause)
  };
}

/**
 * Replaces each failed worker whose pause is over, unless the same request would only fail again.
 */
export function replaceFailedWorkers(step: AllocationStep): void {
  const { record, now } = step;
  const isSound =
    step.kernels.isReady &&
    record.agents[headKey(record)]?.link === 'up' &&
    !record.submissions[0].jobs[0]?.ending;
  const isEngineDown = record.lastFailure?.subject === 'engine' && record.notice !== null;
  if (!isSound || isEngineDown || (endsAt(record) ?? Infinity) - now < TOO_LATE_MS) {
    return;
  }
  const due: [Worker, ExitHistory][] = [];
  for (const worker of activeWorkers(record)) {
    const cause = record.workerFailures[worker.id]?.cause;
    const mayReturn = cause === 'lost' && jobOf(record, worker)?.state !== 'ended';
    if (!cause || mayReturn || FINAL.includes(cause)) {
      continue;
    }
    // What this step has heard is not counted yet, and may overturn the cause.
    if (endingOfWorker(step, worker)?.cause !== cause) {
      continue;
    }
    const history = historyAfter(worker, cause);
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** (history.earlyExits - 1), LONGEST_PAUSE_MS);
    if (history.failures >= MOST_FAILURES) {
      markForRemoval(step, worker);
      record.scaling.isCapped = true;
      step.warn(
        `${worker.id} is not replaced, after ${MOST_FAILURES} failures in a row. Mend the cause, and scale up again.`
      );
    } else if (now - (worker.goneAt ?? now) >= pause) {
      markForRemoval(step, worker);
      due.push([worker, history]);
    }
  }
  if (due.length) {
    const added = addWorkers(
      step,
      due.map(([, history]) => history)
    );
    step.note(added.map(({ id }, index) => `${id} replaces ${due[index][0].id}.`).join(' '));
  }
}
