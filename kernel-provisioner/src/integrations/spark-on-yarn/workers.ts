import * as z from 'zod';
import { executorRules } from '../../engines/spark/memory';
import type { Failure } from '../../model/failure';
import type { Integration } from '../../model/integration';
import { explainContainer, quoteDiagnostics } from '../../schedulers/yarn/reasons';

const DYNAMIC_ALLOCATION =
  'Spark\'s dynamic allocation sets the number of workers. Set "workers.count" or "workers.max" in the profile to choose it.';

/** What the driver on YARN reports. */
const driverReport = z.object({
  wanted: z.int(),
  isSelfScaling: z.boolean(),
  /** The settings that size an executor. */
  conf: z.record(z.string(), z.string()),
  executors: z.array(
    z.object({
      id: z.string().regex(/^worker-\d+$/),
      host: z.string(),
      cores: z.int(),
      container: z.object({ id: z.string(), node: z.string() }).nullable(),
      isLeaving: z.boolean(),
      upAt: z.int(),
      goneAt: z.int().nullable(),
      removed: z.string().nullable()
    })
  )
});

const DEFAULT_HEAP = 1024;
const RELEASED: Failure = { cause: 'released', message: 'Spark no longer needed it.' };

function explainRemoval(reason: string): Failure {
  if (/^Executor (\d+ )?(killed by driver|decommission.*(idle|scale down))/i.test(reason)) {
    return RELEASED;
  }
  const status = /was preempted/.test(reason)
    ? -102
    : /exceeding \w+ memory limits/.test(reason)
      ? -104
      : Number(/Exit status: (-?\d+)/.exec(reason)?.[1]);
  return explainContainer({ status, diagnostics: reason }) ?? quoteDiagnostics(reason);
}

/** Lists the executors as workers, from the driver's last report. */
export const listWorkers: Integration['listWorkers'] = (profile, { driver }) => {
  const report = driverReport.safeParse(driver).data;
  if (!report) {
    return { wanted: profile.workers?.count ?? 0, workers: [] };
  }
  const rules = executorRules({ ...profile, spark: { conf: report.conf } });
  const memory = rules.footprint(rules.fixed.memory ?? DEFAULT_HEAP);
  return {
    selfScaling: report.isSelfScaling ? DYNAMIC_ALLOCATION : undefined,
    // An idle executor lingers after the target has fallen.
    wanted: Math.max(
      report.wanted,
      report.executors.filter(({ removed }) => removed === null).length
    ),
    workers: report.executors.map(({ removed, ...executor }) => ({
      ...executor,
      memory,
      gpus: rules.fixed.gpus,
      state: removed === null ? 'running' : 'ended',
      ending: removed === null ? null : executor.isLeaving ? RELEASED : explainRemoval(removed)
    }))
  };
};
