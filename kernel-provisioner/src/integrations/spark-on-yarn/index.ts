/**
 * spark-submit in cluster mode. The "application" is the node script, so the agent runs beside the
 * driver's JVM, and Spark itself gets the executors and their delegation tokens.
 */
import { spark } from '../../engines/spark';
import { executorRules } from '../../engines/spark/memory';
import type { Integration } from '../../model/integration';
import { yarn } from '../../schedulers/yarn';
import { checkSettings, WORKER_PYTHON } from './settings';
import { submit } from './submit';
import { listWorkers } from './workers';

export const sparkOnYarn: Integration = {
  engine: {
    ...spark,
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
