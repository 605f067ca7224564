import type { Environment } from '../../model/host';
import type { KeyProblem, Profile } from '../../model/profile';
import type { JobRequest } from '../../model/scheduler';
import { checkReserved, splitOption, WHY_RESERVED } from '../common';
import { withGpus } from './gpu-options';
import { takeSignalOption } from './signal';

const RESERVED: [RegExp, string][] = [
  [/^(-J|--job-name\b)/, WHY_RESERVED.name],
  [/^(-[oe]|--(output|error)\b)/, WHY_RESERVED.output],
  [/^(-N|--nodes\b)/, 'Use the key "nodes".'],
  [
    /^(-n|--ntasks(-per-node)?(?![\w-]))/,
    'Tether runs one task on each node: use "nodes" and "cores".'
  ],
  [/^(-[aW]|--(array|wrap|wait|test-only|requeue)(?![\w-]))/, WHY_RESERVED.unfit]
];

/** These options are read, so each becomes one word with its value. */
const READ = /^(-[GM]|--(gres|gpus(-per-\w+)?|clusters?|(mem|cpus)-per-gpu|gpu-bind|gpu-freq))$/;

function wordsOf(options: string[] = []): string[] {
  return options.flatMap(splitOption).reduce<string[]>((words, word) => {
    const last = words.at(-1) ?? '';
    return READ.test(last)
      ? [...words.slice(0, -1), last + (last.length > 2 ? '=' : '') + word]
      : [...words, word];
  }, []);
}

/** Makes every command ask the cluster that `--clusters` names, and not sbatch alone. */
export function clusterVariables({ options }: Pick<Profile, 'options'>): Environment {
  const name = wordsOf(options)
    .flatMap(word => /^(?:-M|--clusters?=)(.+)/.exec(word)?.[1] ?? [])
    .at(-1);
  return name ? { SLURM_CLUSTERS: name } : {};
}

/** Refuses the sbatch options that Tether must set itself. */
export function checkOptions(profile: Profile): KeyProblem | undefined {
  if (/,|^all$/.test(clusterVariables(profile).SLURM_CLUSTERS ?? '')) {
    const message = 'Name one cluster with --clusters, since job ids repeat between clusters.';
    return { key: 'options', message };
  }
  return checkReserved(profile, RESERVED, '--name=value');
}

/** Whether the profile's `options` request memory, so that Tether must not. */
export function namesMemory({ options = [] }: Profile): boolean {
  return options.some(option => /^--mem(-per-[cg]pu)?(?![\w-])/.test(option));
}

/** The profile's own options as arguments, and the warning signal that they ask for. */
export function userOptions({ options }: Profile): ReturnType<typeof takeSignalOption> {
  return takeSignalOption(wordsOf(options));
}

const given = (values: Record<string, string | number | false | undefined>) =>
  Object.entries(values).flatMap(([key, value]) => (value ? [`--${key}=${value}`] : []));

/**
 * Makes sbatch's arguments. Each value is one argument, so none can add an option or reach a
 * shell.
 */
export function sbatchArguments(
  { name, profile, size }: Pick<JobRequest, 'name' | 'profile' | 'size'>,
  memory?: number | 'all',
  prefersPerCore = Boolean(profile.memory_per_core)
): string[] {
  const isPerCore = prefersPerCore && memory !== 'all' && !namesMemory(profile);
  const options = withGpus(userOptions(profile).options, profile, size);
  const optional = {
    partition: profile.queue,
    account: profile.account,
    time: profile.walltime && Math.ceil(profile.walltime / 60),
    // Slurm takes only one of the two.
    'cpus-per-task': !options.some(each => each.startsWith('--cpus-per-gpu=')) && size.cores,
    mem: !isPerCore && (memory === 'all' ? '0' : memory && `${memory}M`),
    'mem-per-cpu':
      isPerCore && `${memory ? Math.ceil(memory / (size.cores ?? 1)) : profile.memory_per_core}M`,
    array: size.copies > 1 && `0-${size.copies - 1}`
  };
  return [
    '--export=ALL',
    ...given(optional),
    ...options,
    // The last one counts, and a profile may name these in its options too.
    ...given({ qos: profile.qos, reservation: profile.reservation }),
    '--parsable',
    `--job-name=${name}`,
    `--nodes=${size.nodes}`,
    // Some sites refuse a job that leaves it out.
    `--ntasks=${size.nodes}`,
    '--ntasks-per-node=1',
    // The script redirects its own output: a missing folder here would fail the job without a word.
    '--output=/dev/null',
    '--no-requeue',
    '--no-kill'
  ];
}
