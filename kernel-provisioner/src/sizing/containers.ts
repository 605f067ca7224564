/** Sizes for a scheduler that gives the kernel and each worker a container of its own. In MiB. */
import type { WorkerSize } from '../model/engine';
import type { KeyProblem, Profile } from '../model/profile';
import type { JobSize } from '../model/scheduler';
import { engineOf, integrationOf, schedulerOf } from '../plugins';
import { formatMemory } from '../util/units';

/** YARN kills a container at its limit, so the agent and the worker's supervisor must be counted. */
const BESIDE_WORKER = 256;
const DEFAULT_CONTAINER = 2048;
const DEFAULT_WORKERS = 2;

function leastForKernel(profile: Profile): number {
  return (
    engineOf(profile).headMemory(profile) + (schedulerOf(profile).containers?.masterMemory ?? 0)
  );
}

function containers({ cores, memory, gpus }: WorkerSize, copies: number): JobSize {
  return { nodes: 1, cores, memory, gpus, leastMemory: memory, copies, spread: false };
}

/** The size of the kernel's container. */
export function kernelContainer(profile: Profile): JobSize {
  const { cores = 1, memory: given, gpus } = profile;
  const memory =
    typeof given === 'number' ? given : Math.max(DEFAULT_CONTAINER, leastForKernel(profile));
  return containers({ cores, memory, gpus }, 1);
}

/** The size of each worker that the profile starts with. */
export function containerWorkers(profile: Profile): WorkerSize[] {
  const rules = engineOf(profile).cluster?.rules(profile);
  const {
    cores = 1,
    memory = integrationOf(profile) ? (rules?.leastMemory ?? 0) : DEFAULT_CONTAINER - BESIDE_WORKER,
    gpus = profile.gpus ? 1 : undefined
  } = rules?.fixed ?? {};
  const length = rules ? (profile.workers?.count ?? profile.nodes ?? DEFAULT_WORKERS) : 0;
  return Array.from({ length }, () => ({ cores, memory, gpus }));
}

/** The size to request for `copies` containers that each hold one such worker. */
export function workerContainers(
  profile: Profile,
  { cores, memory, gpus = profile.gpus }: WorkerSize,
  copies: number
): JobSize {
  const footprint = engineOf(profile).cluster!.rules(profile).footprint(memory);
  const beside = integrationOf(profile) ? 0 : BESIDE_WORKER;
  return containers({ cores, memory: footprint + beside, gpus }, copies);
}

/** Refuses a `memory` that cannot be the size of the kernel's container. */
export function checkKernelContainer(profile: Profile): KeyProblem | undefined {
  const least = leastForKernel(profile);
  if (profile.memory === 'all') {
    return {
      key: 'memory',
      message: "It is the size of the kernel's container, so it must be an amount, such as 4GiB."
    };
  }
  const message = `It is too little for a ${engineOf(profile).label} kernel's container. Raise it to ${formatMemory(least)} or more.`;
  return (profile.memory ?? Infinity) < least ? { key: 'memory', message } : undefined;
}
