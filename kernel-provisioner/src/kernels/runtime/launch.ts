import { randomBytes } from 'node:crypto';
import os from 'node:os';
import type { LaunchRequest } from '../../../../protocol/requests';
import type { RunProgress } from '../../../../protocol/views';
import { pickVariables, schedulerEnvironment } from '../../allocations/runtime/clusters';
import { newAllocation } from '../../allocations/state/record';
import type { Secrets } from '../../allocations/store/folder';
import { PYTHON_VARIABLES } from '../../environments/scripts/environment';
import type { Profile } from '../../model/profile';
import { engineOf } from '../../plugins';
import { loadProfile } from '../../profiles/catalog';
import { changedProfile } from '../../profiles/changes';
import { newKernel, type Records } from '../state/record';

/** A request to launch, from Jupyter or from within the service. */
export interface Launch extends LaunchRequest {
  /** For `doctor`, a smaller profile than the one of that name. */
  trial?: Profile;
  /** For a batch job, its notebook. */
  run?: RunProgress;
}

/** A new kernel's records and secrets. Of Jupyter's variables, they keep only those that are needed. */
export async function draftKernel(
  id: string,
  request: Launch
): Promise<{ records: Records; secrets: Secrets }> {
  const { jupyter, environment, cwd, notebook, key, holder, changes, trial } = request;
  const profile = trial ?? changedProfile(await loadProfile(jupyter, request.profile), changes);
  const engine = (await engineOf(profile).cluster?.createSecrets()) ?? {};
  const now = Date.now();
  const allocation = newAllocation(
    {
      id,
      owner: os.hostname(),
      tag: `tether-${randomBytes(6).toString('hex')}`,
      profile,
      changes,
      baseUrl: request.baseUrl ?? environment.JUPYTERHUB_SERVICE_PREFIX,
      cwd,
      jupyterPython: profile.ssh
        ? { executable: 'python3', variables: {} }
        : { executable: jupyter.python, variables: pickVariables(environment, PYTHON_VARIABLES) },
      environment: schedulerEnvironment(profile, environment)
    },
    now
  );
  const kernel = newKernel(
    {
      id,
      allocation: allocation.id,
      client: holder?.kind ?? 'server',
      notebook,
      isCheckup: trial !== undefined,
      isOffered: !holder && !request.run,
      ...(request.run && { run: request.run })
    },
    now
  );
  const secrets = { link: randomBytes(32).toString('hex'), key, engine };
  return { records: { kernel, allocation }, secrets };
}
