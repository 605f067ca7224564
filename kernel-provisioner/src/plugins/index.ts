/** The one list of schedulers, engines, integrations and importers. The layers above reach them only here. */
import { dask } from '../engines/dask';
import { daskImporter } from '../engines/dask/importer';
import { none } from '../engines/none';
import { spark } from '../engines/spark';
import { daskJobqueueImporter } from '../integrations/dask-jobqueue';
import { sparkImporter } from '../integrations/spark-importer';
import { sparkOnYarn } from '../integrations/spark-on-yarn';
import type { Engine } from '../model/engine';
import type { Importer } from '../model/importer';
import type { Integration } from '../model/integration';
import type { Profile } from '../model/profile';
import type { Scheduler } from '../model/scheduler';
import { drmaa } from '../schedulers/drmaa';
import { local } from '../schedulers/local';
import { lsf } from '../schedulers/lsf';
import { slurm } from '../schedulers/slurm';
import { yarn } from '../schedulers/yarn';

/** Each scheduler, by the value of a profile's `scheduler`. model/scheduler.ts says how to add one. */
export const schedulers: Record<string, Scheduler> = { local, slurm, yarn, lsf, drmaa };

/** Each engine, by the value of a profile's `engine`. */
export const engines: Record<string, Engine> = { none, dask, spark };

const integrations: Record<string, Integration> = { 'spark on yarn': sparkOnYarn };

/** What `import` reads besides the schedulers' directives. Of two that match a file, the first reads it. */
export const importers: Importer[] = [daskJobqueueImporter, daskImporter, sparkImporter];

/** The values that a profile's `scheduler` may have. */
export const schedulerNames = Object.keys(schedulers);

/** The variables that name a job's submit folder. All count, since DRMAA may lead to any scheduler. */
export const submitFolderVariables = Object.values(schedulers).flatMap(
  ({ submitFolderVariable }) => submitFolderVariable ?? []
);

/** The values that a profile's `engine` may have. */
export const engineNames = Object.keys(engines);

/** Every engine, and before them every form that an integration gives one. */
export const engineVariants = [
  ...Object.values(integrations).map(({ engine }) => engine),
  ...Object.values(engines)
];

/** The integration of this profile's engine and scheduler, if they need one. */
export function integrationOf({ engine, scheduler }: Profile): Integration | undefined {
  return integrations[`${engine} on ${scheduler}`];
}

/** The profile's engine, as its integration has adapted it. */
export function engineOf(profile: Profile): Engine {
  return integrationOf(profile)?.engine ?? engines[profile.engine];
}

/** The profile's scheduler, as its integration has adapted it. A job of the user's is neither predicted nor changed. */
export function schedulerOf(profile: Profile): Scheduler {
  const scheduler = integrationOf(profile)?.scheduler ?? schedulers[profile.scheduler];
  return profile.job
    ? { ...scheduler, estimator: undefined, dryRun: undefined, preview: undefined }
    : scheduler;
}
