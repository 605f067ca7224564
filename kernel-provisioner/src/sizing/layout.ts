/** How workers fill an allocation. Memory is in MiB. */
import type { WorkerRules, WorkerSize } from '../model/engine';
import type { Profile } from '../model/profile';
import type { NodeSize } from '../model/scheduler';
import { engines } from '../plugins';

/** The size of one worker, and the node that it goes on. */
export interface Placement extends WorkerSize {
  /** An index into the nodes, where 0 is the kernel's. Null if it needs a job of its own. */
  node: number | null;
  /** Where its GPUs begin among the job's on that node. */
  firstGpu?: number;
}

/** The MiB that are set aside for the agent on a workers' node. */
export const AGENT_MEMORY = 128;
const CORES_PER_WORKER = 4;

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** What each node has left for workers. The kernel gives up its core only if no worker fits otherwise. */
function roomOn(nodes: NodeSize[], headMemory: number, workerCores: number): NodeSize[] {
  const shared = nodes[0].cores === 1 || (nodes.length === 1 && nodes[0].cores <= workerCores);
  return nodes.map(({ cores, memory }, index) =>
    index === 0
      ? {
          cores: shared ? cores : cores - 1,
          memory: memory - Math.max(headMemory, Math.floor(memory / 10))
        }
      : { cores, memory: memory - AGENT_MEMORY }
  );
}

function capacity(room: NodeSize, rules: WorkerRules, memory: number): number {
  const byCores = room.cores / (rules.fixed.cores ?? 1);
  return Math.max(0, Math.floor(Math.min(byCores, room.memory / rules.footprint(memory))));
}

/** The most that each of `count` workers can have of `room`. */
function shareOf(room: NodeSize, count: number, rules: WorkerRules): number {
  let [low, high] = [0, Math.floor(room.memory / count)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] =
      rules.footprint(middle) * count <= room.memory ? [middle, high] : [low, middle - 1];
  }
  return low;
}

/** The one memory size that uses the most, and leaves out no node that could hold a worker. */
function bestUniformMemory(rooms: NodeSize[], rules: WorkerRules): number {
  const usable = rooms.filter(room => capacity(room, rules, rules.leastMemory));
  const kinds = [...new Map(usable.map(room => [JSON.stringify(room), room])).values()];
  const total = (memory: number) => memory * sum(usable.map(room => capacity(room, rules, memory)));
  return kinds
    .flatMap(room =>
      Array.from({ length: capacity(room, rules, rules.leastMemory) }, (_, i) =>
        shareOf(room, i + 1, rules)
      )
    )
    .filter(memory => kinds.every(room => capacity(room, rules, memory)))
    .reduce((best, memory) => (total(memory) > total(best) ? memory : best), rules.leastMemory);
}

/** Deals `count` workers out in turns. The kernel's node comes last, since it has the least room. */
function deal(count: number, capacities: number[]): number[] {
  const counts = capacities.map(() => 0);
  for (let left = Math.min(count, sum(capacities)), turn = 1; left > 0; turn++) {
    const node = turn % capacities.length;
    if (counts[node] < capacities[node]) {
      counts[node]++;
      left--;
    }
  }
  return counts;
}

function countsPerNode(rooms: NodeSize[], rules: WorkerRules, count: number | undefined): number[] {
  const { fixed, leastMemory, uniform } = rules;
  const fitting = (memory: number) => rooms.map(room => capacity(room, rules, memory));
  if (count !== undefined) {
    return deal(count, fitting(fixed.memory ?? leastMemory));
  }
  if (fixed.memory || uniform) {
    return fitting(fixed.memory ?? bestUniformMemory(rooms, rules));
  }
  return fitting(leastMemory).map((most, node) =>
    fixed.cores ? most : Math.min(most, Math.ceil(rooms[node].cores / CORES_PER_WORKER))
  );
}

/** Whether workers may use the GPUs of the kernel's job. They may not if they ask for another type. */
export function sharesGpus({ gpu_type, workers }: Profile): boolean {
  return !workers?.gpu_type || workers.gpu_type === gpu_type;
}

/** By default there is a worker for each GPU. A smaller, fixed number of workers get equal shares. */
function gpusPerWorker(
  profile: Profile,
  rules: WorkerRules,
  nodes: NodeSize[],
  rooms: NodeSize[]
): number | undefined {
  const { count, max, queue } = profile.workers ?? {};
  const gpus = nodes.map(node => node.gpus ?? 0);
  if (rules.fixed.gpus !== undefined) {
    return rules.fixed.gpus;
  }
  if (queue || !Math.max(...gpus)) {
    return queue && profile.gpus ? 1 : undefined;
  }
  // More workers than GPUs, in a job that holds them all, are meant to share. Further jobs would book more.
  if (count && count > sum(gpus) && sum(countsPerNode(rooms, rules, count)) === count) {
    return undefined;
  }
  const onEachNode = count && !max ? Math.ceil(count / nodes.length) : Infinity;
  return Math.max(1, Math.floor(Math.min(...gpus) / onEachNode));
}

/** How many workers with GPUs each node can hold. They share the kernel's core sooner than leave a GPU idle. */
function gpuSlots(rooms: NodeSize[], gpus: number[], rules: WorkerRules, each: number): number[] {
  const { fixed, leastMemory } = rules;
  return rooms.map(({ cores, memory }, node) =>
    Math.min(
      Math.floor(gpus[node] / each),
      capacity(
        { cores: fixed.cores ? cores : Infinity, memory },
        rules,
        fixed.memory ?? leastMemory
      )
    )
  );
}

/** Divides the nodes among the profile's workers, after setting aside what the kernel needs. */
export function layOut(profile: Profile, nodes: NodeSize[]): Placement[] {
  const engine = engines[profile.engine];
  if (!engine.cluster) {
    return [];
  }
  const rules = engine.cluster.rules(profile);
  const { fixed } = rules;
  const rooms = roomOn(nodes, engine.headMemory(profile), fixed.cores ?? 1);
  const wanted = profile.workers?.queue ? 0 : profile.workers?.count;
  const gpus = gpusPerWorker(profile, rules, nodes, rooms);
  const available = nodes.map(node => (sharesGpus(profile) && node.gpus) || 0);
  // A GPU that has no worker yet keeps its share of the node, for one that is added later.
  const slots = gpus
    ? gpuSlots(
        rooms.map((room, node) => ({ ...room, cores: nodes[node].cores })),
        available,
        rules,
        gpus
      )
    : countsPerNode(rooms, rules, wanted);
  const counts = gpus && wanted !== undefined ? deal(wanted, slots) : slots;
  const shares = slots.map((count, node) =>
    count ? shareOf(rooms[node], count, rules) : Infinity
  );
  const own = gpus === undefined ? {} : { gpus };
  const placed = counts.flatMap((count, node) =>
    Array.from({ length: count }, (_, i) => ({
      node,
      cores: fixed.cores ?? Math.max(1, Math.floor((rooms[node].cores + i) / slots[node])),
      memory: fixed.memory ?? (rules.uniform ? Math.min(...shares) : shares[node]),
      ...own,
      ...(gpus ? { firstGpu: i * gpus } : {})
    }))
  );
  const { cores, memory } = placed[0] ?? {
    cores: fixed.cores ?? 1,
    memory: fixed.memory ?? 2 * rules.leastMemory
  };
  const missing = Math.max(0, (profile.workers?.count ?? 1) - placed.length);
  const further = { node: null, cores, memory, ...own };
  return [...placed, ...Array.from({ length: missing }, () => further)];
}
