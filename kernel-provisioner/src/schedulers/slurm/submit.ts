import { errorTextOf } from '../../hosts/commands';
import { FailureError } from '../../model/failure';
import type { CommandResult, Host, RunOptions } from '../../model/host';
import type { Profile } from '../../model/profile';
import type { JobRequest, JobSize, SubmitOutcome } from '../../model/scheduler';
import { formatDuration } from '../../util/units';
import { hasFlag, show } from './config';
import { maxTimeOf } from './list-queues';
import { namesMemory, sbatchArguments } from './options';
import { explainRefusal } from './refusals';
import { batchScript, scriptThroughFile } from './script';

type SizedRequest = Pick<JobRequest, 'name' | 'profile' | 'size'>;

/** The request may have arrived though the answer did not. */
const NO_ANSWER =
  /timed out|Zero Bytes were transmitted|Unexpected (message|missing socket)|\((send|receive) failure\)/i;

async function partitionOf(host: Host, { queue }: Profile): Promise<string | undefined> {
  const wanted = queue ? `PartitionName=${queue.split(',')[0]} ` : ' Default=YES ';
  const partitions = await show(host, 'partition');
  return partitions.split('\n').find(line => line.includes(wanted));
}

/** What a node gets when a job names no memory, in MiB; 0 if Slurm does not say. */
async function defaultMemory(host: Host, { profile, size }: SizedRequest): Promise<number> {
  if (profile.memory_per_core) {
    return profile.memory_per_core * (size.cores ?? 1);
  }
  const partition = await partitionOf(host, profile);
  if (!partition) {
    return 0;
  }
  const setting = /DefMemPer(CPU|Node) *= *(\d+)/;
  const [, per, amount] = setting.exec(partition) ?? setting.exec(await show(host, 'config')) ?? [];
  return amount ? Number(amount) * (per === 'CPU' ? (size.cores ?? 1) : 1) : Infinity;
}

async function memoryToAskFor(
  host: Host,
  request: SizedRequest
): Promise<number | 'all' | undefined> {
  const { memory, leastMemory } = request.size;
  if (namesMemory(request.profile)) {
    return undefined;
  }
  if (memory !== undefined || !leastMemory) {
    return memory;
  }
  return (await defaultMemory(host, request)) < leastMemory ? leastMemory : undefined;
}

/**
 * Runs sbatch. Where a site refuses `--mem` by name, it asks for the same amount by the core, and then
 * for none if the amount was only Tether's choice.
 */
async function sbatch(
  host: Host,
  request: SizedRequest,
  flags: string[],
  options: RunOptions
): Promise<CommandResult> {
  const { profile } = request;
  const memory = await memoryToAskFor(host, request);
  const run = (args: string[]) => host.run(['sbatch', ...flags, ...args], options);
  const refusesMemory = ({ code, stderr }: CommandResult) =>
    Boolean(code) && /--mem\b/.test(stderr) && !NO_ANSWER.test(stderr);
  let result = await run(sbatchArguments(request, memory));
  if (typeof memory === 'number' && !profile.memory_per_core && refusesMemory(result)) {
    result = await run(sbatchArguments(request, memory, true));
    if (refusesMemory(result) && !profile.memory && !profile.workers?.memory) {
      result = await run(sbatchArguments(request));
    }
  }
  return result;
}

/** Submits a job, or an array of them, with sbatch. */
export async function submit(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const config = await show(host, 'config');
  const { variables, setup } = request.profile.environment ?? {};
  // A site's database would keep any token in them for good. Nodes that are sent their environment may see no home.
  const isPrivate =
    (variables ?? setup) &&
    !request.shipment &&
    hasFlag(config, 'AccountingStoreFlags', 'job_script');
  const input = isPrivate ? await scriptThroughFile(host, request) : batchScript(request);
  // One task that runs out of memory must not end the kernel and every worker.
  const flags = hasFlag(config, 'TaskPluginParam', 'OOMKillStep') ? ['--oom-kill-step=0'] : [];
  const result = await sbatch(host, request, flags, { input });
  // A site's wrapper may print lines of its own around the id.
  const id = /^(?:Submitted batch job )?(\d+)(?:;.*)?$/m.exec(result.stdout)?.[1];
  if (result.code === 0 && id) {
    const { copies } = request.size;
    const jobIds = copies > 1 ? Array.from({ length: copies }, (_, copy) => `${id}_${copy}`) : [id];
    return { type: 'submitted', jobIds, warning: result.stderr.trim() };
  }
  const words = errorTextOf('sbatch', result);
  if (!result.code || NO_ANSWER.test(words)) {
    return { type: 'unsure', message: words };
  }
  return { type: 'refused', ...(await explainRefusal(host, request, words)).failure };
}

/** The `#SBATCH` lines that stand for the arguments that a launch would use. */
export async function preview(host: Host, profile: Profile, size: JobSize): Promise<string[]> {
  const request = { name: 'tether', profile, size };
  const args = sbatchArguments(request, await memoryToAskFor(host, request));
  return ['#!/bin/bash -l', ...args.map(each => `#SBATCH ${each}`)];
}

/**
 * Runs `sbatch --test-only`, which makes no job, and returns Slurm's answer. Throws if Slurm
 * refuses.
 */
export async function testSubmit(host: Host, profile: Profile, size: JobSize): Promise<string> {
  const request = { name: 'tether', profile, size };
  const result = await sbatch(host, request, ['--test-only'], {
    input: '#!/bin/sh\n',
    env: { SLURM_TIME_FORMAT: '%s' }
  });
  if (result.code !== 0) {
    throw await explainRefusal(host, request, errorTextOf('sbatch', result));
  }
  return result.stderr;
}

/**
 * Throws if Slurm would refuse the job or never start it. `--test-only` passes a job that is too
 * long for its partition, so the time limit is checked here.
 */
export async function dryRun(host: Host, profile: Profile, size: JobSize): Promise<void> {
  await testSubmit(host, profile, size);
  const evidence = /MaxTime=\S+/.exec((await partitionOf(host, profile)) ?? '')?.[0] ?? '';
  const longest = maxTimeOf(evidence);
  // A QOS may lift the limit, and so may a later queue in a list.
  const mayDiffer =
    profile.qos ??
    (profile.queue?.includes(',') || profile.options?.some(each => /^(-q|--qos)/.test(each)));
  if (longest && !mayDiffer && (profile.walltime ?? 0) > longest) {
    const message = `The queue allows less time than the profile asks for. Lower "walltime" to ${formatDuration(longest)} or less.`;
    throw new FailureError('request-too-large', message, evidence);
  }
}
