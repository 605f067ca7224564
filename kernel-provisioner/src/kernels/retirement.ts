/** The part of the state function that sees off a worker which no longer counts. */
import type { Orders, Report } from '../../../protocol/link';
import type { Turn } from './events';
import { serviceNames } from './processes';
import { reportsOf, type KernelRecord, type Leave, type Worker } from './record';
import { isInMainJob, jobOf, submissionOf } from './workers';

/** How long the engine has to move a worker's data. */
const DRAIN_MS = 10 * 60_000;
export const PRESS_MS = 10_000;
/** So many that have gone are still shown. */
export const KEPT_WORKERS = 20;

/** What the engine is to bring about. It is told again whenever this changes. */
export function ordersOf({ workers, scaling }: KernelRecord): Pick<Orders, 'retire' | 'wanted'> {
  const retire = workers.filter(({ leave }) => leave && !leave.isDrained).map(({ id }) => id);
  return { retire, wanted: scaling.ordered };
}

function isDrained(
  { record, now }: Turn,
  reports: Record<string, Report>,
  { id }: Worker,
  { since }: Leave
): boolean {
  const overseer = reports[serviceNames(record).at(-1)!];
  const isDone = !overseer || (Array.isArray(overseer.drained) && overseer.drained.includes(id));
  return isDone || !(id in reports) || id in record.casualties || now - since >= DRAIN_MS;
}

/** Whether nothing of it is left on the cluster. */
function isOver(record: KernelRecord, worker: Worker): boolean {
  if (isInMainJob(record, worker)) {
    const agent = record.agents[worker.agent];
    return (
      record.processes[worker.id]?.exit !== null ||
      agent?.link === 'left' ||
      agent?.ending !== undefined
    );
  }
  return submissionOf(record, worker)?.phase === 'gone' || jobOf(record, worker)?.state === 'ended';
}

/** First kindly, and then again and again. Gives the job to cancel, if it has come to that. */
function press(turn: Turn, worker: Worker, leave: Leave): string | undefined {
  const { record, now } = turn;
  const job = jobOf(record, worker);
  if (!job || job.closing || now - (leave.pressedAt ?? -Infinity) < PRESS_MS) {
    return undefined;
  }
  const isFirst = leave.pressedAt === null;
  const isLinked = record.agents[worker.agent]?.link === 'up';
  leave.pressedAt = now;
  if (isInMainJob(record, worker)) {
    if (isLinked) {
      const signal = isFirst ? 'SIGTERM' : 'SIGKILL';
      turn.act({ type: 'signal', name: worker.id, signal, agent: worker.agent });
    }
  } else if (isLinked && isFirst) {
    turn.act({ type: 'dismiss', agent: worker.agent });
  } else {
    return job.id;
  }
  return undefined;
}

/** A kernel that scales all day must not grow its record without end. */
function forgetOld(record: KernelRecord): void {
  const gone = record.workers.filter(worker => worker.leave?.isDrained && isOver(record, worker));
  const old = new Set(gone.slice(0, -KEPT_WORKERS));
  record.workers = record.workers.filter(worker => !old.has(worker));
  for (const worker of old) {
    delete record.processes[worker.id];
    delete record.relapses[worker.id];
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

export function seeOff(turn: Turn): void {
  const { record } = turn;
  const reports = reportsOf(record);
  const unwanted = new Map<string, string[]>();
  for (const worker of record.workers) {
    const { leave } = worker;
    if (
      leave &&
      (leave.isDrained ||= isDrained(turn, reports, worker, leave)) &&
      !isOver(record, worker)
    ) {
      const id = press(turn, worker, leave);
      const { name } = submissionOf(record, worker)!;
      if (id) {
        unwanted.set(name, [...(unwanted.get(name) ?? []), id]);
      }
    }
  }
  unwanted.forEach((ids, name) => turn.act({ type: 'cancel-jobs', name, ids }));
  forgetOld(record);
}
