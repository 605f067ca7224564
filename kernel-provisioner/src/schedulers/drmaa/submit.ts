import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import type { Profile } from '../../model/profile';
import type { JobRequest, JobSize, SubmitOutcome } from '../../model/scheduler';
import { quote } from '../../util/shell';
import { memoryOf, placeScript, refusalOf } from '../common';
import { nativeOptions, verifyOptions } from './grid-engine';
import { callLibrary, isGridEngine, systemOf } from './library';

const COMMUNICATION_FAILURE = 2;
/** A job's script starts a little after its clock. */
const SLACK_SECONDS = 10;

/** Each scheduler has its own names for a job's id, and for its number in an array. */
const FACTS = `
tether_copy=\${SGE_TASK_ID:-\${SLURM_ARRAY_TASK_ID:-\${PBS_ARRAY_INDEX:-\${PBS_ARRAYID:-$LSB_JOBINDEX}}}}
tether_job=\${JOB_ID:-\${SLURM_ARRAY_JOB_ID:-\${SLURM_JOB_ID:-\${PBS_JOBID:-$LSB_JOBID}}}}
tether_index=0 tether_peers=1
if [[ $tether_copy == [1-9]* ]]; then
  tether_index=$((tether_copy - 1))
  tether_job+=\${SGE_TASK_ID:+.$tether_copy}\${SLURM_ARRAY_TASK_ID:+_$tether_copy}
fi`;

/** Grid Engine keeps no reason for a kill, but warns of one with USR2, and of a pause with USR1. */
function trapLines({ name, tag, profile }: JobRequest): string[] {
  const limit = profile.walltime ? `SECONDS >= ${profile.walltime - SLACK_SECONDS}` : '0';
  const explain = `if ((${limit})); then echo "tether: [time-limit] The job reached its time limit."
    else echo "tether: [cancelled] The job was deleted from outside Tether, or reached a limit of its queue."; fi`;
  return [`trap ${name === tag ? quote(explain) : "''"} USR2`];
}

function scriptLines({ name, size, nodeScript }: JobRequest): string[] {
  const room = `tether_cores=${size.cores ?? 1} tether_memory=${memoryOf(size) ?? 0}`;
  return [FACTS, room, `set -- ${name}`, nodeScript];
}

/**
 * The options for DRMAA's native specification. Throws if the profile has a key that cannot be
 * passed on.
 */
export async function specification(
  host: Host,
  profile: Profile,
  size: JobSize
): Promise<string[]> {
  if (await isGridEngine(host)) {
    return nativeOptions(host, profile, size);
  }
  const asked = { queue: profile.queue, account: profile.account, gpus: size.gpus };
  const [key] = Object.entries(asked).find(([, value]) => value) ?? [];
  if (key) {
    const message = `DRMAA has no word for "${key}". Remove it, and say it in "options" as ${await systemOf(host)} takes it.`;
    throw new FailureError('unknown', message);
  }
  return profile.options ?? [];
}

/** Submits a job, or an array of them, through the DRMAA library. */
export async function submit(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const { name, profile, size } = request;
  const wanted = await specification(host, profile, size);
  const native = (await isGridEngine(host)) ? await verifyOptions(host, wanted) : wanted;
  const line = await placeScript(host, request, trapLines(request), scriptLines(request));
  const { ids, error, code } = await callLibrary(host, {
    task: 'submit',
    copies: size.copies,
    arguments: ['-c', line],
    attributes: {
      remote_command: '/bin/sh',
      job_name: name,
      native_specification: native.join(' '),
      output_path: ':/dev/null',
      join_files: 'y'
    }
  });
  if (ids) {
    return { type: 'submitted', jobIds: ids, warning: '' };
  }
  const advice = (await isGridEngine(host))
    ? ''
    : `\nIf your scheduler shows no job named ${name}, stop this kernel and launch again.`;
  return code === null || code === COMMUNICATION_FAILURE
    ? { type: 'unsure', message: `${error}${advice}` }
    : { type: 'refused', ...refusalOf('The scheduler', error!).failure };
}
