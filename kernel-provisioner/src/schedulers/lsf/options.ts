import type { KeyProblem, Profile } from '../../model/profile';
import type { JobRequest } from '../../model/scheduler';
import { checkReserved, memoryOf, splitOption, WHY_RESERVED } from '../common';

const RESERVED: [RegExp, string][] = [
  [/^-J(?![a-z])/, WHY_RESERVED.name],
  [/^-(oo?|eo?)\b/, WHY_RESERVED.output],
  [/^-(n|nnodes)(?![a-z])|span\[/, 'Use the keys "nodes" and "cores".'],
  [/^-(I\w*|K|r|ar|pack)\b/, WHY_RESERVED.unfit]
];

/** Refuses the bsub options that Tether must set itself. */
export function checkOptions(profile: Profile): KeyProblem | undefined {
  return checkReserved(profile, RESERVED, '-name value');
}

/**
 * Makes bsub's arguments. Each site chooses what a bare amount of memory means, so each amount has
 * a unit and says "per host".
 */
export function bsubArguments({
  name,
  profile,
  size
}: Pick<JobRequest, 'name' | 'profile' | 'size'>): string[] {
  const { queue, account, reservation, walltime, gpu_type, options = [] } = profile;
  const { nodes, cores = 1, gpus, copies } = size;
  const names = (pattern: RegExp) => options.some(option => pattern.test(option));
  const memory = names(/^-M(?![a-z])|rusage\[(.*[,:] *)?mem *=/) ? undefined : memoryOf(size);
  const span = nodes > 1 ? `span[ptile=${cores}]` : 'span[hosts=1]';
  const valued = {
    J: copies > 1 ? `${name}[1-${copies}]` : name,
    q: queue,
    P: account,
    U: reservation,
    W: walltime && Math.ceil(walltime / 60),
    n: nodes * cores,
    R: memory ? `${span} rusage[mem=${memory}MB/host]` : span,
    // Some sites hold the sum over all hosts to it.
    M: memory && `${memory * nodes}MB`,
    gpu: gpus && !names(/^-gpu\b|ngpus/) && `num=${gpus}${gpu_type ? `:gmodel=${gpu_type}` : ''}`,
    // With none, LSF would send mail.
    o: '/dev/null'
  };
  return [
    ...Object.entries(valued).flatMap(([key, value]) => (value ? [`-${key}`, String(value)] : [])),
    ...(size.memory === 'all' ? ['-x'] : []),
    '-rn',
    ...options.flatMap(splitOption)
  ];
}
