/** Profiles that run in a job which the user has already. */
import { DEFAULT_ENGINE } from '../../../protocol/names';
import type { Environment } from '../model/host';
import type { KeyProblem, Profile } from '../model/profile';
import { engines, schedulerOf, schedulers } from '../plugins';
import { UserError } from '../util/errors';
import { builtIn, type ProfileDefinition } from './find';

const CURRENT = 'current';

/** The keys that size a new job. One that is there already has what it was given. */
export const SIZE_KEYS = ['walltime', 'nodes', 'cores', 'memory', 'gpus'] as const;

/** Finds why a profile cannot have the `job` that it names. */
export function checkJob(profile: Profile): KeyProblem | undefined {
  const { label, borrowing } = schedulerOf(profile);
  if (profile.job && !borrowing) {
    const message = `Tether cannot run inside a job that you have on ${label}. Remove this line.`;
    return { key: 'job', message };
  }
  const message = 'Jupyter runs in no job on the other side of ssh. Give the id of a job.';
  return profile.job === CURRENT && profile.ssh ? { key: 'job', message } : undefined;
}

/** The profile with the id of its job, and with no size. Throws if it means Jupyter's job, and there is none. */
export function withJobResolved(profile: Profile, environment: Environment): Profile {
  if (!profile.job) {
    return profile;
  }
  const { label, borrowing } = schedulerOf(profile);
  const job = profile.job === CURRENT ? environment[borrowing!.jobVariable] : profile.job;
  if (!job) {
    throw new UserError(
      `The profile "${profile.name}" has "job: current", and Jupyter does not run in a ${label} job. Start Jupyter inside one, or give a job's id.`
    );
  }
  const resolved = { ...profile, job };
  SIZE_KEYS.forEach(key => delete resolved[key]);
  return resolved;
}

/** The scheduler in one of whose jobs a process with these variables runs, if any. */
export function schedulerAround(environment: Environment): string | undefined {
  return Object.keys(schedulers).find(name => {
    const { borrowing } = schedulers[name];
    return borrowing && environment[borrowing.jobVariable];
  });
}

/** The built-in profiles for the job that Jupyter runs in, one for each of these engines. */
export function currentJobProfiles(installed: string[]): ProfileDefinition[] {
  const scheduler = Object.keys(schedulers).find(name => schedulers[name].borrowing);
  return installed.map(engine =>
    builtIn(engine === DEFAULT_ENGINE ? 'current-job' : `current-job-${engine}`, {
      display_name: `${engines[engine].label} (this job)`,
      scheduler,
      engine,
      job: CURRENT
    })
  );
}
