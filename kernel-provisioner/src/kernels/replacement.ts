/** The part of the state function that replaces workers which have gone unasked. */
import type { Cause } from '../../../protocol/views';
import { endingOfWorker } from './casualties';
import type { Turn } from './events';
import { endsAt } from './jobs';
import { headKey, type Worker } from './record';
import { addWorkers, standing, writeOff, type Lineage } from './scaling';
import { jobOf } from './workers';

export const FIRST_PAUSE_MS = 5000;
const LONGEST_PAUSE_MS = 10 * 60_000;
/** A worker that has lasted this long makes up for those before it. */
export const LASTING_MS = 10 * 60_000;
export const MOST_FAILURES = 3;
/** A new job would hardly have started before the kernel's end. */
const TOO_LATE_MS = 60_000;

/** The next worker may well be luckier. */
const MISHAPS: Cause[] = [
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
  'auth'
];

function heirOf(
  { upAt, goneAt = 0, setbacks = 0, failures = 0 }: Worker,
  cause: Cause
): Required<Lineage> {
  const hasLasted = upAt !== undefined && (goneAt - upAt >= LASTING_MS || cause === 'time-limit');
  return {
    setbacks: (hasLasted ? 0 : setbacks) + 1,
    failures: (hasLasted ? 0 : failures) + +!MISHAPS.includes(cause)
  };
}

export function replaceCasualties(turn: Turn): void {
  const { record, now } = turn;
  const isSound =
    record.open &&
    record.agents[headKey(record)]?.link === 'up' &&
    !record.submissions[0].jobs[0]?.ending;
  const isEngineDown = record.incident?.subject === 'engine' && record.notice !== null;
  if (!isSound || isEngineDown || (endsAt(record) ?? Infinity) - now < TOO_LATE_MS) {
    return;
  }
  const due: [Worker, Lineage][] = [];
  for (const worker of standing(record)) {
    const cause = record.casualties[worker.id]?.cause;
    const mayReturn = cause === 'lost' && jobOf(record, worker)?.state !== 'ended';
    if (!cause || mayReturn || FINAL.includes(cause)) {
      continue;
    }
    // What this step has heard is not counted yet, and may overturn the cause.
    if (endingOfWorker(turn, worker)?.cause !== cause) {
      continue;
    }
    const heir = heirOf(worker, cause);
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** (heir.setbacks - 1), LONGEST_PAUSE_MS);
    if (heir.failures >= MOST_FAILURES) {
      writeOff(turn, worker);
      record.scaling.isCapped = true;
      turn.warn(
        `${worker.id} is not replaced, after ${MOST_FAILURES} failures in a row. Mend the cause, and scale up again.`
      );
    } else if (now - (worker.goneAt ?? now) >= pause) {
      writeOff(turn, worker);
      due.push([worker, heir]);
    }
  }
  if (due.length) {
    const added = addWorkers(
      turn,
      due.map(([, heir]) => heir)
    );
    turn.note(added.map(({ id }, index) => `${id} replaces ${due[index][0].id}.`).join(' '));
  }
}
