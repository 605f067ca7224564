/** Follows and ends Tether's steps in jobs that the user has. No command here names a job without a step. */
import { errorTextOf } from '../../../hosts/commands';
import type { Failure } from '../../../model/failure';
import type { Host } from '../../../model/host';
import type { Borrowing, JobHandle, JobStatus } from '../../../model/scheduler';
import { query } from '../query';

const FINISHED: Failure = {
  cause: 'cancelled',
  message:
    'The job that the kernel ran in has finished. Use a job that lasts longer, or remove "job" to get a new one.'
};

async function listed(host: Host, options: string[]): Promise<string[][]> {
  const result = await host.run(['squeue', '--me', '--all', '--noheader', ...options]);
  if (result.code !== 0) {
    throw new Error(errorTextOf('squeue', result));
  }
  return result.stdout
    .split('\n')
    .filter(Boolean)
    .map(line => line.split('|'));
}

/** The user's numbered steps, each as `JOB.STEP` and its name. */
async function listSteps(host: Host): Promise<string[][]> {
  const steps = await listed(host, ['--steps', '--format=%i|%j']);
  return steps.filter(([id]) => /^[\d_+]+\.\d+$/.test(id));
}

/** A job that runs on without Tether's step is left out, so that the step's end is confirmed as a job's is. */
function statusOfStep(job: JobStatus, hasStep: boolean): JobStatus[] {
  if (job.state === 'ended' || job.closing || job.state === 'pending') {
    const state = job.state === 'pending' ? 'ended' : job.state;
    return [
      {
        id: job.id,
        state,
        closing: job.closing,
        renamed: true,
        ending: job.ending ?? (job.closing ? undefined : FINISHED)
      }
    ];
  }
  return hasStep ? [job] : [];
}

/** Asks about all submissions, whether they are jobs or steps. Steps cost one further call in all. */
export async function queryWithSteps(
  host: Host,
  handles: JobHandle[]
): Promise<Map<string, JobStatus[]>> {
  const borrowed = handles.filter(({ borrowedJob }) => borrowedJob);
  // A step that has gone with its job must be explained by the job, so the steps are listed first.
  const steps = borrowed.length ? await listSteps(host) : [];
  const named = (handle: JobHandle) =>
    handle.borrowedJob && !handle.ids.length ? { ...handle, ids: [handle.borrowedJob] } : handle;
  const answer = await query(host, handles.map(named));
  for (const { name } of borrowed) {
    const hasStep = steps.some(([, each]) => each === name);
    answer.set(
      name,
      (answer.get(name) ?? []).flatMap(job => statusOfStep(job, hasStep))
    );
  }
  return answer;
}

/** Ends the step that has this submission's name, if it is still there. */
export async function cancelStep(host: Host, { name }: JobHandle): Promise<void> {
  const own = (await listSteps(host)).filter(([, each]) => each === name).map(([id]) => id);
  const result = own.length ? await host.run(['scancel', ...own]) : undefined;
  if (result?.code) {
    throw new Error(errorTextOf('scancel', result));
  }
}

/** How the user's own Slurm jobs are found. */
export const borrowing: Borrowing = {
  jobVariable: 'SLURM_JOB_ID',
  async listJobs(host) {
    const jobs = await listed(host, ['--states=RUNNING', '--array', '--format=%i|%D|%C|%L|%j']);
    // The parts of a heterogeneous job have such ids.
    return jobs
      .filter(([id]) => !id.includes('+'))
      .map(([id, nodes, cores, left, ...rest]) => {
        const name = rest.join('|');
        const counted = (count: string, noun: string) =>
          `${count} ${noun}${count === '1' ? '' : 's'}`;
        const time = /\d/.test(left) ? `, ${left} left` : '';
        return {
          id,
          name,
          text: `${id} ${name}: ${counted(nodes, 'node')}, ${counted(cores, 'core')}${time}`
        };
      });
  }
};
