/**
 * How much memory Spark's processes take, by the profile and Spark's own defaults. Amounts are in
 * MiB.
 */
import type { WorkerRules } from '../../model/engine';
import type { Profile } from '../../model/profile';

const DEFAULT_DRIVER_HEAP = 1024;
/** The memory for the master, the process that holds the driver, and the kernel. */
export const BESIDE_DRIVER = 768;
/** The memory for the Worker daemon that starts an executor. */
export const WORKER_DAEMON = 256;

/** Parses a size into MiB as Spark does. Every unit is binary. */
export function sparkSize(text: string, bareUnit = 'm'): number | undefined {
  const match = /^(\d+)(?:([kmgt])b?|(b))?$/.exec(text.trim().toLowerCase());
  const power = 'bkmgt'.indexOf(match?.[2] ?? match?.[3] ?? bareUnit) - 2;
  return match ? Math.ceil(Number(match[1]) * 1024 ** power) : undefined;
}

function sizeSetting(profile: Profile, key: string, bareUnit?: string): number | undefined {
  return sparkSize(profile.spark?.conf?.[key] ?? '', bareUnit);
}

function withOverhead(profile: Profile, role: 'driver' | 'executor', heap: number): number {
  const overhead = sizeSetting(profile, `spark.${role}.memoryOverhead`);
  return heap + (overhead ?? Math.max(384, Math.ceil(heap / 10)));
}

/**
 * The driver's heap. Unless it is set, it is half of `room`, which the driver shares with the
 * kernel.
 */
export function driverHeap(profile: Profile, room = 0): number {
  return (
    sizeSetting(profile, 'spark.driver.memory') ??
    Math.max(DEFAULT_DRIVER_HEAP, Math.floor(room / 2))
  );
}

/** The memory for the driver and all that runs beside it. */
export function headMemory(profile: Profile): number {
  return withOverhead(profile, 'driver', driverHeap(profile)) + BESIDE_DRIVER;
}

/** The rules for sizing an executor that has no Worker daemon. */
export function executorRules(profile: Profile): WorkerRules {
  const cores = Number(profile.spark?.conf?.['spark.executor.cores']);
  const gpus = Number(profile.spark?.conf?.['spark.executor.resource.gpu.amount']);
  const offHeap =
    (sizeSetting(profile, 'spark.memory.offHeap.size', 'b') ?? 0) +
    (sizeSetting(profile, 'spark.executor.pyspark.memory') ?? 0);
  return {
    fixed: {
      cores: Number.isInteger(cores) && cores > 0 ? cores : profile.workers?.cores,
      memory: sizeSetting(profile, 'spark.executor.memory') ?? profile.workers?.memory,
      gpus: Number.isInteger(gpus) ? gpus : profile.workers?.gpus
    },
    leastMemory: 512,
    uniform: true,
    footprint: heap => withOverhead(profile, 'executor', heap) + offHeap
  };
}

/** The rules for sizing an executor together with the daemon that starts it. */
export function workerRules(profile: Profile): WorkerRules {
  const rules = executorRules(profile);
  return { ...rules, footprint: heap => rules.footprint(heap) + WORKER_DAEMON };
}
