import path from 'node:path';
import type { Caller } from '../../../protocol/requests';
import { stateFolder } from '../model/jupyter';
import { currentJobProfiles, schedulerAround } from './borrowed-job';
import { installedEngines } from './catalog';
import { syncKernelspecs } from './kernelspecs';
import { resolveAll } from './resolve';

/**
 * For a Jupyter that runs inside a job, writes the kernelspecs that use that job, and gives their folder.
 * It is not the usual one, which Jupyters outside the job read too.
 */
export async function syncJobKernelspecs({ jupyter, environment }: Caller): Promise<string | null> {
  if (!schedulerAround(environment)) {
    return null;
  }
  const folder = path.join(stateFolder(jupyter), 'in-job');
  const profiles = resolveAll(currentJobProfiles(await installedEngines(jupyter)));
  await syncKernelspecs(jupyter, profiles, folder);
  return folder;
}
