import type { KeyProblem, Profile } from '../../model/profile';
import type { JobRequest } from '../../model/scheduler';
import { checkReserved, splitOption, WHY_RESERVED } from '../common';
import { takeSignalOption } from './signal';

const RESERVED: [RegExp, string][] = [
  [/^(-J|--job-name\b)/, WHY_RESERVED.name],
  [/^(-[oe]|--(output|error)\b)/, WHY_RESERVED.output],
  [/^(-N|--nodes\b)/, 'Use the key "nodes".'],
  [
    /^(-n|--ntasks(-per-node)?(?![\w-]))/,
    'Tether runs one task on each node: use "nodes" and "cores".'
  ],
  [/^(-M|--clusters?(?![\w-]))/, 'Set SLURM_CLUSTERS before you start Jupyter.'],
  [/^(-[aW]|--(array|wrap|wait|test-only|requeue)(?![\w-]))/, WHY_RESERVED.unfit]
];

/** Refuses the sbatch options that Tether must set itself. */
export function checkOptions(profile: Profile): KeyProblem | undefined {
  return checkReserved(profile, RESERVED, '--name=value');
}

/** Whether the profile's `options` request memory, so that Tether must not. */
export function namesMemory({ options = [] }: Profile): boolean {
  return options.some(option => /^--mem(-per-[cg]pu)?(?![\w-])/.test(option));
}

/** The profile's own options as arguments, and the warning signal that they ask for. */
export function userOptions({ options = [] }: Profile): ReturnType<typeof takeSignalOption> {
  return takeSignalOption(options.flatMap(splitOption));
}

/**
 * Makes sbatch's arguments. Each value is one argument, so none can add an option or reach a
 * shell.
 */
export function sbatchArguments(
  { name, profile, size }: Pick<JobRequest, 'name' | 'profile' | 'size'>,
  memory?: number | 'all'
): string[] {
  const isPerCore = profile.memory_per_core && memory !== 'all' && !namesMemory(profile);
  const optional = {
    partition: profile.queue,
    account: profile.account,
    time: profile.walltime && Math.ceil(profile.walltime / 60),
    'cpus-per-task': size.cores,
    mem: !isPerCore && (memory === 'all' ? '0' : memory && `${memory}M`),
    'mem-per-cpu':
      isPerCore && `${memory ? Math.ceil(memory / (size.cores ?? 1)) : profile.memory_per_core}M`,
    gres: profile.gpus && `gpu:${profile.gpus}`,
    array: size.copies > 1 && `0-${size.copies - 1}`
  };
  return [
    '--export=ALL',
    ...Object.entries(optional).flatMap(([key, value]) => (value ? [`--${key}=${value}`] : [])),
    ...userOptions(profile).options,
    '--parsable',
    `--job-name=${name}`,
    `--nodes=${size.nodes}`,
    '--ntasks-per-node=1',
    // The script redirects its own output: a missing folder here would fail the job without a word.
    '--output=/dev/null',
    '--no-requeue',
    '--no-kill'
  ];
}
