/** What a launch will ask for, as a sentence and as a script. */
import { environmentLines } from '../../environments/scripts/environment';
import type { WorkerSize } from '../../model/engine';
import type { Profile } from '../../model/profile';
import { engineOf, schedulerOf } from '../../plugins';
import { Redactor } from '../../profiles/redact';
import { layOut } from '../../sizing/layout';
import { expectedNodes, mainJobSize, plannedContainers } from '../../sizing/request';
import { formatDuration, formatMemory } from '../../util/units';

/** A number with its noun, such as "1 node" or "2 nodes". */
export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

function range(values: number[], format: (value: number) => string): string {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return least === most ? format(most) : `${format(least)} to ${format(most)}`;
}

function workersIn(workers: WorkerSize[]): string {
  const cores = workers.map(worker => worker.cores);
  const unit = Math.max(...cores) === 1 ? 'core' : 'cores';
  const memory = range(
    workers.map(worker => worker.memory),
    formatMemory
  );
  const gpus = workers[0].gpus ? `, ${counted(workers[0].gpus, 'GPU')}` : '';
  return `${counted(workers.length, 'worker')} of ${range(cores, String)} ${unit}, ${memory}${gpus}${workers.length > 1 ? ' each' : ''}`;
}

function partsOf(profile: Profile): string[] {
  const { reach } = schedulerOf(profile);
  const { nodes, cores, memory } = mainJobSize(profile);
  const containers = plannedContainers(profile);
  if (containers) {
    const kernel = `A container of ${counted(cores!, 'core')}, ${formatMemory(Number(memory))} for the kernel`;
    return [containers.length ? `${kernel}, and ${workersIn(containers)}` : kernel];
  }
  const gpus = profile.gpus
    ? ` with ${counted(profile.gpus, 'GPU')}${nodes > 1 ? ' each' : ''}`
    : '';
  const where =
    reach === 'network' ? counted(nodes, 'node') + gpus : (profile.ssh ?? 'This machine');
  const isKnown = profile.cores !== undefined && typeof profile.memory === 'number';
  const { cluster } = engineOf(profile);
  const { fixed } = cluster?.rules(profile) ?? {};
  if (
    cluster &&
    !isKnown &&
    !profile.workers?.queue &&
    !(fixed?.cores && fixed.memory && profile.workers?.count !== undefined)
  ) {
    const count = profile.workers?.count;
    return [
      `${where}: the kernel and ${count === undefined ? 'workers' : counted(count, 'worker')}, sized to fit what the scheduler gives`
    ];
  }
  const workers = layOut(profile, expectedNodes(profile));
  const [inside, outside] = [
    workers.filter(({ node }) => node !== null),
    workers.filter(({ node }) => node === null)
  ];
  const queue = profile.workers?.queue ? ` in ${profile.workers.queue}` : '';
  return [
    `${where}: the kernel${inside.length ? ` and ${workersIn(inside)}` : ''}`,
    ...(outside.length
      ? [`${counted(outside.length, 'further job')}${queue}: ${workersIn(outside)}`]
      : [])
  ];
}

/** Says in words what a launch of the profile will ask for. */
export function sentenceOf(profile: Profile): string {
  const { walltime, workers, job } = profile;
  if (job) {
    const what = engineOf(profile).cluster ? 'The kernel and its workers run' : 'The kernel runs';
    const where = job === 'current' ? "Jupyter's own job" : `your job ${job}`;
    return `${what} in ${where}, with what that was given. Tether never ends that job.`;
  }
  return [
    ...partsOf(profile),
    ...(workers?.max ? [`The workers follow the load, up to ${workers.max}`] : []),
    ...(walltime ? [`For up to ${formatDuration(walltime)}`] : [])
  ]
    .map(part => `${part}.`)
    .join(' ');
}

/**
 * The job script as the launch dialog shows it: without secrets, and without the agent and its
 * helpers.
 */
export function scriptOf(profile: Profile, header: string[], python: string): string {
  const redactor = new Redactor();
  const { environment } = redactor.profile(profile) as Profile;
  const setup = profile.environment?.setup;
  const lines = environmentLines({ ...environment, setup }, { executable: python, variables: {} });
  const image = environment?.container?.image;
  const ending =
    "# Tether's agent starts here. It and the tether_ functions are left out, as are secrets.";
  return redactor.text(
    [
      ...header,
      '',
      '# On each node:',
      ...lines,
      ...(image ? [`# In the container ${image}:`] : []),
      ending
    ]
      .join('\n')
      .trimStart()
  );
}
