/** What an allocation's agents say too often to keep on disk, and what it adds up to. */
import type { AgentMessage, Load } from '../../../../protocol/link';
import type { Usage } from '../../../../protocol/views';
import { serviceNames } from '../state/processes';
import { reportsOf, type AllocationRecord, type UsageTotals } from '../state/record';
import { engineWorkersOf } from '../state/workers';
import { GpuReadings } from './gpu-readings';
import { UsageHistory } from './usage-history';

const NOTHING: UsageTotals = {
  seconds: 0,
  heldCoreSeconds: 0,
  usedCoreSeconds: 0,
  heldMemory: 0,
  usedMemory: 0,
  headMemory: 0,
  workerMemory: 0,
  cores: 0,
  heldCores: 0
};

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** The latest usage and load of one allocation, and its totals so far. */
export class Metrics {
  /** The kernels that have work that is no cell. */
  workingKernels: string[] = [];
  readonly usage = new Map<string, Usage>();
  readonly history = new UsageHistory();
  readonly gpus = new GpuReadings();
  load: Load | undefined;

  constructor(public usageTotals: UsageTotals | null) {}

  take(message: Extract<AgentMessage, { type: 'usage' | 'load' }>): void {
    if (message.type === 'load') {
      this.load = message.load;
      return;
    }
    this.workingKernels = message.workingKernels ?? this.workingKernels;
    for (const [name, usage] of Object.entries(message.processes)) {
      this.usage.set(name, usage);
      this.history.take(name, usage, Date.now());
    }
  }

  /**
   * Adds this many seconds to the totals, and forgets processes that have gone. `kernels` names the
   * kernel processes that live. Nothing is counted before a kernel has first been ready.
   */
  count(
    record: AllocationRecord,
    kernels: { names: string[]; hasBeenReady: boolean },
    seconds: number
  ): void {
    const own = engineWorkersOf(record)?.workers.filter(({ state }) => state === 'running') ?? [];
    const living = new Set(
      [...kernels.names, ...Object.keys(reportsOf(record)), ...own.map(({ id }) => id)].filter(
        name => !record.workerFailures[name]
      )
    );
    for (const name of [...this.usage.keys()].filter(name => !living.has(name))) {
      this.usage.delete(name);
      this.history.forget(name);
    }
    if (this.load && !living.has(serviceNames(record).at(-1)!)) {
      this.load = { ...this.load, running: 0, left: 0, ready: 0, holders: 0, byKernel: {} };
    }
    const nodes = Object.values(record.agents).flatMap(({ link, facts }) =>
      link === 'up' ? facts : []
    );
    if (!kernels.hasBeenReady || record.ending || !nodes.length) {
      return;
    }
    const held = [...nodes, ...own];
    const heads = [...kernels.names, ...serviceNames(record)];
    const memories = (isHead: boolean) =>
      [...this.usage].flatMap(([name, { memory }]) =>
        heads.includes(name) === isHead ? memory : []
      );
    const cores = sum([...this.usage.values()].map(({ cpu }) => cpu));
    const heldCores = sum(held.map(each => each.cores));
    const before = this.usageTotals ?? NOTHING;
    const gpus = this.gpus.all(record, Date.now());
    const heldGpus = gpus.length + sum(own.map(worker => worker.gpus ?? 0));
    const uses = gpus.flatMap(({ use }) => use ?? []);
    this.usageTotals = {
      ...before,
      ...(heldGpus && { heldGpuSeconds: (before.heldGpuSeconds ?? 0) + seconds * heldGpus }),
      ...(uses.length === heldGpus &&
        heldGpus && { usedGpuSeconds: (before.usedGpuSeconds ?? 0) + seconds * sum(uses) }),
      seconds: before.seconds + seconds,
      heldCoreSeconds: before.heldCoreSeconds + seconds * heldCores,
      usedCoreSeconds: before.usedCoreSeconds + seconds * cores,
      heldMemory: Math.max(before.heldMemory, sum(held.map(({ memory }) => memory))),
      usedMemory: Math.max(before.usedMemory, sum([...memories(true), ...memories(false)])),
      headMemory: Math.max(before.headMemory, sum(memories(true))),
      workerMemory: Math.max(before.workerMemory, ...memories(false)),
      cores: Math.max(before.cores, cores),
      heldCores: Math.max(before.heldCores, heldCores)
    };
  }
}
