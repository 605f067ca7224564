/**
 * spark-submit in cluster mode. The "application" is the node script, so the agent runs beside the
 * driver's JVM, and Spark itself gets the executors and their delegation tokens.
 */
import { spark } from '../../engines/spark';
import { executorRules } from '../../engines/spark/memory';
import { executorHint, HEAP_IS_FULL } from '../../engines/spark/memory-hint';
import type { MemoryShortage } from '../../model/engine';
import type { Integration } from '../../model/integration';
import { yarn } from '../../schedulers/yarn';
import { checkSettings, WORKER_PYTHON } from './settings';
import { submit } from './submit';
import { listWorkers } from './workers';

/** YARN kills an executor for what it uses beside its heap, so a larger heap would not help. */
function memoryHint(shortage: MemoryShortage): string | undefined {
  const { profile, evidence, isWorker } = shortage;
  const isOnYarn = profile !== undefined || /killed by YARN for exceeding/.test(evidence);
  return isOnYarn && isWorker && !HEAP_IS_FULL.test(evidence)
    ? executorHint('spark.executor.memoryOverhead', profile)
    : spark.memoryHint?.(shortage);
}

/** Spark on YARN, where Spark's own ApplicationMaster gets the executors. */
export const sparkOnYarn: Integration = {
  engine: {
    ...spark,
    memoryHint,
    cluster: {
      ...spark.cluster!,
      rules: executorRules,
      // On YARN, Spark makes its own secret, and hands it over with the tokens.
      createSecrets: () => Promise.resolve({}),
      services: { driver: () => ({ role: 'spark-yarn-driver', settings: {} }) },
      attachment: ({ profile, pagesUrl }) => ({
        role: 'spark-session',
        settings: {
          pagesUrl,
          python: profile.spark?.conf?.['spark.pyspark.python'] ?? WORKER_PYTHON
        }
      })
    }
  },
  scheduler: {
    ...yarn,
    containers: { masterMemory: 0 },
    clusterLogs: { ...yarn.clusterLogs!, files: { job: ['stdout'], engine: ['stderr'] } },
    check: checkSettings,
    submit
  },
  listWorkers
};
