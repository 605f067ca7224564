/** The part of the reducer that drains workers which are marked for removal, and then ends them. */
import type { Orders, Report } from '../../../../protocol/link';
import type { AllocationStep } from './events';
import { serviceNames } from './processes';
import { reportsOf, type AllocationRecord, type Removal, type Worker } from './record';
import { isInMainJob, jobOf, submissionOf } from './workers';

/** How long the engine has to move a worker's data. */
const DRAIN_MS = 10 * 60_000;
/** The pause before a worker that is still there is told to end again. */
export const END_RETRY_MS = 10_000;
/** So many workers that have gone are still shown. */
export const KEPT_WORKERS = 20;

/** What the engine is to bring about. It is told again whenever this changes. */
export function ordersOf({
  workers,
  scaling
}: AllocationRecord): Pick<Orders, 'retire' | 'wanted'> {
  const retire = workers.filter(({ removal }) => removal && !removal.isDrained).map(({ id }) => id);
  return { retire, wanted: scaling.requested };
}

function isDrained(
  { record, now }: AllocationStep,
  reports: Record<string, Report>,
  { id }: Worker,
  { since }: Removal
): boolean {
  const controller = reports[serviceNames(record).at(-1)!];
  const isDone =
    !controller || (Array.isArray(controller.drained) && controller.drained.includes(id));
  return isDone || !(id in reports) || id in record.workerFailures || now - since >= DRAIN_MS;
}

/** Whether nothing of it is left on the cluster. */
function isOver(record: AllocationRecord, worker: Worker): boolean {
  if (isInMainJob(record, worker)) {
    const agent = record.agents[worker.agent];
    return (
      record.processes[worker.id]?.exit !== null ||
      agent?.link === 'left' ||
      agent?.ending !== undefined
    );
  }
  const { phase = 'gone' } = submissionOf(record, worker) ?? {};
  return phase === 'gone' || jobOf(record, worker)?.state === 'ended';
}

/**
 * Tells a worker to end: first by its agent, and then by force. Gives the job to cancel, if it has
 * come to that.
 */
function requestEnd(step: AllocationStep, worker: Worker, removal: Removal): string | undefined {
  const { record, now } = step;
  const job = jobOf(record, worker);
  if (!job || job.closing || now - (removal.endRequestedAt ?? -Infinity) < END_RETRY_MS) {
    return undefined;
  }
  const isFirst = removal.endRequestedAt === null;
  const isLinked = record.agents[worker.agent]?.link === 'up';
  removal.endRequestedAt = now;
  if (isInMainJob(record, worker)) {
    if (isLinked) {
      const signal = isFirst ? 'SIGTERM' : 'SIGKILL';
      step.act({ type: 'signal', name: worker.id, signal, agent: worker.agent });
    }
  } else if (isLinked && isFirst) {
    step.act({ type: 'dismiss', agent: worker.agent });
  } else {
    return job.id;
  }
  return undefined;
}

/** A kernel that scales all day must not grow its record without end. */
function forgetOld(record: AllocationRecord): void {
  const gone = record.workers.filter(worker => worker.removal?.isDrained && isOver(record, worker));
  const old = new Set(gone.slice(0, -KEPT_WORKERS));
  record.workers = record.workers.filter(worker => !old.has(worker));
  for (const worker of old) {
    delete record.processes[worker.id];
    delete record.workerRestarts[worker.id];
    if (!isInMainJob(record, worker)) {
      delete record.agents[worker.agent];
    }
  }
  record.submissions = record.submissions.filter(
    ({ name, phase }) =>
      name === record.tag ||
      phase !== 'gone' ||
      record.workers.some(({ agent }) => agent.startsWith(`${name}/`))
  );
}

/** Ends each marked worker that the engine has drained, and forgets the oldest that have gone. */
export function removeMarkedWorkers(step: AllocationStep): void {
  const { record } = step;
  const reports = reportsOf(record);
  const unwanted = new Map<string, string[]>();
  for (const worker of record.workers) {
    const { removal } = worker;
    if (
      removal &&
      (removal.isDrained ||= isDrained(step, reports, worker, removal)) &&
      !isOver(record, worker)
    ) {
      const id = requestEnd(step, worker, removal);
      const { name } = submissionOf(record, worker)!;
      if (id) {
        unwanted.set(name, [...(unwanted.get(name) ?? []), id]);
      }
    }
  }
  unwanted.forEach((ids, name) => step.act({ type: 'cancel-jobs', name, ids }));
  forgetOld(record);
}
