import type { Cause } from '../../../../src/client/types';
import { complaintOf, type Host } from '../../hosts/host';
import type { JobRequest, SubmitOutcome } from '../scheduler';
import { namesMemory, sbatchArguments } from './options';
import { batchScript } from './script';

const REFUSALS: [RegExp, Cause, string][] = [
  [
    /MaxSubmit/,
    'unknown',
    'You have as many jobs as are allowed. End one, or wait for one to end.'
  ],
  [/Invalid account/i, 'bad-account', 'Check "account" in the profile.'],
  [
    /Invalid partition|No partition specified/i,
    'bad-partition',
    'Check "queue" in the profile; `sinfo` lists them.'
  ],
  [
    /configuration is not available|can ?not be satisfied|Node count specification|More processors requested|time limit is invalid|(QOS|Assoc)Max/i,
    'request-too-large',
    'Ask for less in the profile, or choose another queue.'
  ],
  [
    /Unable to contact slurm controller/i,
    'scheduler-unreachable',
    'Try again when `squeue` answers.'
  ],
  [/munge|authentication/i, 'auth', 'Check that `squeue` works on this host.'],
  [/permission denied|not permitted/i, 'permission', 'Choose a queue that you may use.']
];

/** The request may have arrived though the answer did not. */
const NO_ANSWER =
  /timed out|Zero Bytes were transmitted|Unexpected (message|missing socket)|\((send|receive) failure\)/i;

/** What a node gets when a job names no memory, in MiB; 0 if Slurm does not say. */
async function defaultMemory(host: Host, { profile, size }: JobRequest): Promise<number> {
  const show = (...what: string[]) =>
    host.run(['scontrol', ...what]).then(
      ({ stdout }) => stdout,
      () => ''
    );
  const wanted = profile.queue ? `PartitionName=${profile.queue.split(',')[0]} ` : ' Default=YES ';
  const partition = (await show('--oneliner', '--all', 'show', 'partition'))
    .split('\n')
    .find(line => line.includes(wanted));
  if (!partition) {
    return 0;
  }
  const setting = /DefMemPer(CPU|Node) *= *(\d+)/;
  const [, per, amount] =
    setting.exec(partition) ?? setting.exec(await show('show', 'config')) ?? [];
  return amount ? Number(amount) * (per === 'CPU' ? (size.cores ?? 1) : 1) : Infinity;
}

async function memoryToAskFor(
  host: Host,
  request: JobRequest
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

export async function submit(host: Host, request: JobRequest): Promise<SubmitOutcome> {
  const args = sbatchArguments(request, await memoryToAskFor(host, request));
  const result = await host.run(['sbatch', ...args], { input: batchScript(request) });
  // A site's wrapper may print lines of its own around the id.
  const id = /^(?:Submitted batch job )?(\d+)(?:;.*)?$/m.exec(result.stdout)?.[1];
  if (result.code === 0 && id) {
    const { copies } = request.size;
    const jobIds = copies > 1 ? Array.from({ length: copies }, (_, copy) => `${id}_${copy}`) : [id];
    return { type: 'submitted', jobIds, warning: result.stderr.trim() };
  }
  const words = complaintOf('sbatch', result);
  if (!result.code || NO_ANSWER.test(words)) {
    return { type: 'unsure', message: words };
  }
  const [, cause = 'unknown', advice = 'Check the profile against that.'] =
    REFUSALS.find(([pattern]) => pattern.test(words)) ?? [];
  return { type: 'refused', cause, message: `${words}\n${advice}` };
}
