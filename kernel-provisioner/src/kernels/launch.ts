import { randomBytes } from 'node:crypto';
import os from 'node:os';
import type { Changes } from '../../../protocol/views';
import { engineNames } from '../engines';
import type { Environment } from '../hosts/host';
import { SSH_VARIABLES } from '../hosts/ssh';
import { PYTHON_VARIABLES } from '../job/environment';
import type { Jupyter } from '../jupyter';
import { engineOf } from '../pairings';
import { changedProfile } from '../planning/changes';
import { loadProfiles, pickProfile } from '../profiles/catalog';
import type { Profile } from '../profiles/schema';
import { schedulers } from '../schedulers';
import { newRecord, type Holder, type KernelRecord } from './record';
import type { Secrets } from './store';

/** The Jupyter or the terminal that asks for something. */
export interface Caller {
  jupyter: Jupyter;
  environment: Environment;
  cwd: string;
  /** A Jupyter server's. */
  baseUrl?: string;
}

export interface LaunchRequest extends Caller {
  profile: string;
  changes?: Changes;
  /** A restart never submits a job. */
  restart: boolean;
  /** With none, a notebook is to come for the kernel later. */
  holder: Holder | null;
  notebook: string | null;
  key: string;
  /** For `doctor`, a smaller one than the profile of that name. */
  trial?: Profile;
}

/** Of Jupyter's variables, those that the scheduler's commands get, or else ssh. */
export function schedulerEnvironment(
  { scheduler, ssh }: Pick<Profile, 'scheduler' | 'ssh'>,
  all: Environment
): Environment {
  return pick(all, ssh ? SSH_VARIABLES : schedulers[scheduler].variables);
}

function pick(all: Environment, names: RegExp): Environment {
  return Object.fromEntries(Object.entries(all).filter(([name]) => names.test(name)));
}

/** A new kernel's record and secrets. Of Jupyter's variables, it keeps only those that it needs. */
export async function draftKernel(
  id: string,
  request: LaunchRequest
): Promise<{ record: KernelRecord; secrets: Secrets }> {
  const { jupyter, cwd, notebook, key, holder, changes = {} } = request;
  const profile =
    request.trial ??
    changedProfile(pickProfile(loadProfiles(jupyter, engineNames), request.profile), changes);
  const launch = {
    ...{ id, profile, notebook, cwd, changes },
    baseUrl: request.baseUrl ?? request.environment.JUPYTERHUB_SERVICE_PREFIX,
    isOffered: !holder,
    owner: os.hostname(),
    client: holder?.kind ?? 'server',
    tag: `tether-${randomBytes(6).toString('hex')}`,
    jupyterPython: profile.ssh
      ? { executable: 'python3', variables: {} }
      : { executable: jupyter.python, variables: pick(request.environment, PYTHON_VARIABLES) },
    environment: schedulerEnvironment(profile, request.environment),
    isCheckup: request.trial !== undefined
  };
  const engine = (await engineOf(profile).cluster?.createSecrets()) ?? {};
  const secrets = { link: randomBytes(32).toString('hex'), key, engine };
  return { record: newRecord(launch, Date.now()), secrets };
}
