/** The part of the reducer that changes the number of workers. */
import type { Failure } from '../../model/failure';
import { engineNames, engineOf, engines, integrationOf } from '../../plugins';
import { workerJobSize } from '../../sizing/request';
import type { AllocationStep } from './events';
import { submit } from './jobs';
import {
  agentKey,
  reportsOf,
  type AllocationRecord,
  type Place,
  type ScalingState,
  type Worker
} from './record';
import { engineWorkersOf, isInMainJob, workerStatus } from './workers';

const RELEASED: Failure = { cause: 'released', message: 'It was no longer needed.' };

/** What a new worker inherits from the one that it replaces: how many before it did not last. */
export type ExitHistory = Pick<Worker, 'earlyExits' | 'failures'>;

/** The workers that count toward the target size: all that are not marked for removal. */
export const activeWorkers = ({ workers }: AllocationRecord): Worker[] =>
  workers.filter(({ removal }) => !removal);

/** The number of workers that is wanted. */
export function countOf(record: AllocationRecord): number {
  return (
    record.scaling.requested ?? engineWorkersOf(record)?.wanted ?? activeWorkers(record).length
  );
}

/** The bounds within which the workers can follow the load, if there are any. */
export function rangeOf({ scaling, profile }: AllocationRecord): ScalingState['range'] {
  const { min = 1, max } = profile.workers ?? {};
  return scaling.range ?? (max === undefined ? undefined : { min, max });
}

/** Why the number of workers cannot be changed, if it cannot. */
export function whyNotScalable(record: AllocationRecord): string | undefined {
  if (record.ending) {
    return 'This kernel has ended.';
  }
  if (!engineOf(record.profile).cluster) {
    const choices = engineNames
      .filter(name => engines[name].cluster)
      .map(name => `"engine: ${name}"`);
    return `This kernel has no workers. Use a profile with ${choices.join(' or ')}.`;
  }
  return engineWorkersOf(record)?.selfScaling;
}

/** Places in the kernel's own job that cost nothing more. A worker keeps its own until its process is gone. */
function freePlaces(record: AllocationRecord): Place[] {
  const free = record.room.filter(({ agent }) => record.agents[agent]?.link === 'up');
  for (const { id, agent, cores, firstGpu, removal } of record.workers) {
    const at = free.findIndex(
      place => place.agent === agent && place.cores === cores && place.firstGpu === firstGpu
    );
    if (at >= 0 && (!removal || record.processes[id]?.exit === null)) {
      free.splice(at, 1);
    }
  }
  return free;
}

/**
 * Adds one worker for each history. They take free places in the main job, and the rest come in
 * one submission.
 */
export function addWorkers(step: AllocationStep, histories: ExitHistory[]): Worker[] {
  const { record, now } = step;
  const size = record.workerSize!;
  const free = freePlaces(record);
  const name = `${record.tag}-workers-${record.lastWorker + 1}`;
  let copies = 0;
  const added = histories.map(history => ({
    ...(free.shift() ?? { ...size, agent: agentKey(name, copies++) }),
    ...history,
    id: `worker-${++record.lastWorker}`,
    askedAt: now
  }));
  record.workers.push(...added);
  if (copies) {
    submit(step, name, workerJobSize(record.profile, size, copies));
  }
  return added;
}

/**
 * Stops a worker from counting, so that it is drained and ended. One that has died keeps its
 * cause.
 */
export function markForRemoval({ record, now }: AllocationStep, worker: Worker): void {
  const failure = record.workerFailures[worker.id] ?? RELEASED;
  worker.removal = { failure, since: now, isDrained: false, endRequestedAt: null };
}

/** The dead go first, then those with jobs of their own: the waiting, and then the newest. */
function inOrderOfLeaving(record: AllocationRecord): Worker[] {
  const reports = reportsOf(record);
  const worth = (worker: Worker) => {
    const { state } = workerStatus(record, worker, reports);
    return state === 'ended' ? 0 : 1 + 2 * +isInMainJob(record, worker) + +(state === 'running');
  };
  return activeWorkers(record)
    .reverse()
    .sort((a, b) => worth(a) - worth(b));
}

/** Records the number of workers that is wanted, and notes why. */
export function requestCount(step: AllocationStep, count: number, why: string): void {
  step.note(`Workers wanted: ${count}. ${why}`);
  step.record.scaling.requested = count;
}

/**
 * Takes the user's number of workers, or null to follow the load. Dead workers are replaced to
 * reach it.
 */
export function takeScale(
  step: AllocationStep,
  count: number | null,
  range?: ScalingState['range']
): void {
  const { record } = step;
  if (whyNotScalable(record)) {
    return;
  }
  const { countBeforeIdle } = record.scaling;
  Object.assign(record.scaling, {
    isManual: count !== null,
    isCapped: false,
    trend: null,
    activity: null,
    countBeforeIdle: count === null ? countBeforeIdle : null
  });
  if (range) {
    record.scaling.range = range;
    const within = Math.min(range.max, Math.max(range.min, countOf(record)));
    requestCount(step, within, `They follow the load, from ${range.min} to ${range.max}.`);
  }
  if (count !== null) {
    activeWorkers(record)
      .filter(({ id }) => id in record.workerFailures)
      .forEach(worker => markForRemoval(step, worker));
    requestCount(step, count, 'You asked for that.');
  }
}

/** Adds workers or marks some for removal, to reach the requested number. */
export function applyRequestedCount(step: AllocationStep): void {
  const { record } = step;
  const { requested } = record.scaling;
  if (requested === null || !record.laidOut || integrationOf(record.profile)) {
    return;
  }
  record.scaling.requested = null;
  const missing = requested - activeWorkers(record).length;
  if (missing > 0) {
    addWorkers(
      step,
      Array.from({ length: missing }, () => ({}))
    );
  } else {
    inOrderOfLeaving(record)
      .slice(0, -missing)
      .forEach(worker => markForRemoval(step, worker));
  }
}
