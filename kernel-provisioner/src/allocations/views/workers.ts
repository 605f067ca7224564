/** An allocation's workers, as the panel and the CLI show them. */
import type { Scaling, WorkerView } from '../../../../protocol/views';
import type { Failure } from '../../model/failure';
import { footprintOf } from '../../sizing/request';
import { explain } from '../state/explain';
import { reportsOf, type AllocationRecord } from '../state/record';
import { rangeOf, whyNotScalable } from '../state/scaling';
import { engineWorkersOf, workerStatus } from '../state/workers';

type WorkerFacts = Omit<WorkerView, 'usage'>;

/** Each worker, and a further row for the earlier processes of one that its engine has restarted. */
export function viewWorkers(record: AllocationRecord): WorkerFacts[] {
  const why = (worker: string, failure: Failure | null | undefined) =>
    failure ? explain(record, { ...failure, subject: 'worker', worker }) : null;
  const goneAt = (own: number | null | undefined) => own ?? record.ending?.at ?? null;
  const engineWorkers = engineWorkersOf(record)?.workers;
  if (engineWorkers) {
    return engineWorkers.map(worker => ({
      id: worker.id,
      host: worker.host,
      cores: worker.cores,
      memory: worker.memory,
      log: worker.id,
      times: 1,
      diagnosis: why(worker.id, worker.ending),
      askedAt: worker.upAt,
      upAt: worker.upAt,
      goneAt: goneAt(worker.goneAt),
      isLeaving: worker.isLeaving && !worker.ending && !record.ending,
      state: record.ending ? 'ended' : worker.state,
      cause: (worker.ending ?? record.ending)?.cause ?? null
    }));
  }
  const reports = reportsOf(record);
  const workers = record.workers.map(worker => ({
    id: worker.id,
    log: worker.id,
    times: 1,
    cores: worker.cores,
    askedAt: worker.askedAt,
    upAt: worker.upAt ?? null,
    goneAt: goneAt(worker.goneAt),
    isLeaving: worker.removal?.isDrained === false && !record.ending,
    host: record.agents[worker.agent]?.facts.host ?? null,
    ...workerStatus(record, worker, reports),
    diagnosis: why(worker.id, record.workerFailures[worker.id]),
    memory: footprintOf(record.profile, worker)
  }));
  const earlier = workers.flatMap((worker): WorkerFacts[] => {
    const restart = record.workerRestarts[worker.id];
    if (!restart) {
      return [];
    }
    const { cause, times } = restart;
    const diagnosis = why(worker.id, restart);
    return [{ ...worker, id: `${worker.id}-earlier`, state: 'ended', cause, times, diagnosis }];
  });
  return [...workers, ...earlier];
}

/** How the number of workers is chosen, or null if it cannot be changed. */
export function viewScaling(record: AllocationRecord): Scaling | null {
  const { isManual, countBeforeIdle } = record.scaling;
  const range = rangeOf(record) ?? null;
  return whyNotScalable(record)
    ? null
    : { range, isFollowing: range !== null && !isManual, isResting: countBeforeIdle !== null };
}
