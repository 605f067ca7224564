/** Which logs stay on the cluster, where no agent carries them. */
import type { LogPlace } from '../../model/scheduler';
import { schedulerOf } from '../../plugins';
import type { AllocationRecord } from '../state/record';
import { engineWorkersOf, jobOf } from '../state/workers';

/** The container that holds a log, and the files that go into it. */
export type ClusterLog = LogPlace & { files: string[] };

/** Each log that is on the cluster, by its source. */
export function clusterLogsOf(record: AllocationRecord): Map<string, ClusterLog> {
  const logFiles = schedulerOf(record.profile).clusterLogs?.files;
  const job = record.submissions[0]?.jobs[0];
  if (!logFiles || !job || (job.state === 'pending' && record.startedAt === null)) {
    return new Map();
  }
  const workers =
    engineWorkersOf(record)?.workers ??
    record.workers.map(worker => ({ id: worker.id, container: jobOf(record, worker)?.container }));
  return new Map([
    ...Object.entries(logFiles).map(([source, files]): [string, ClusterLog] => [
      source,
      { job: job.id, files }
    ]),
    ...workers.flatMap(({ id, container }): [string, ClusterLog][] =>
      container ? [[id, { job: job.id, container, files: ['stderr', 'stdout'] }]] : []
    )
  ]);
}
