import type { GpuReading } from '../../../../protocol/link';
import type { GpuView } from '../../../../protocol/views';
import type { AllocationRecord } from '../state/record';

/** A GPU that has not computed for this long is called idle. */
export const IDLE_GPU_MS = 5 * 60_000;
/** A reading stands for this long, in case `nvidia-smi` stops answering. */
const FRESH_MS = 30_000;

interface Measured {
  reading: GpuReading;
  at: number;
  /** When it last computed, or else when it was first seen. */
  busyAt: number;
}

/** The latest reading of each GPU in an allocation, and since when it has been idle. */
export class GpuReadings {
  /** By agent, and then by the GPU's index. */
  private readonly measured = new Map<string, Measured[]>();

  take(agent: string, readings: GpuReading[], now: number): void {
    const known = this.measured.get(agent) ?? [];
    for (const reading of readings) {
      const before: Measured | undefined = known[reading.index];
      // Nothing is known of a gap, as during an outage.
      const isStillIdle = reading.use === 0 && before && now - before.at < FRESH_MS;
      known[reading.index] = { reading, at: now, busyAt: isStillIdle ? before.busyAt : now };
    }
    this.measured.set(agent, known);
  }

  /** Each GPU that this agent's job has on its node. */
  of({ agents }: AllocationRecord, agent: string, now: number): GpuView[] {
    const { link, facts } = agents[agent] ?? {};
    return Array.from({ length: (link === 'up' && facts?.gpus) || 0 }, (_, index) => {
      const measured = this.measured.get(agent)?.[index];
      return measured && now - measured.at < FRESH_MS
        ? { ...measured.reading, isIdle: measured.at - measured.busyAt >= IDLE_GPU_MS }
        : { index, name: null, use: null, memory: null, totalMemory: null, isIdle: false };
    });
  }

  /** Every GPU of the allocation. It also forgets the agents that have gone. */
  all(record: AllocationRecord, now: number): GpuView[] {
    for (const agent of [...this.measured.keys()].filter(each => !(each in record.agents))) {
      this.measured.delete(agent);
    }
    return Object.keys(record.agents).flatMap(agent => this.of(record, agent, now));
  }

  /** A sentence on the GPUs that are idle, if any is. */
  remark(record: AllocationRecord, now: number): string | null {
    const all = this.measured.size ? this.all(record, now) : [];
    const idle = all.filter(({ isIdle }) => isIdle).length;
    const which =
      all.length === 1
        ? 'The GPU has'
        : `${idle} of ${all.length} GPUs ${idle === 1 ? 'has' : 'have'}`;
    return idle
      ? `${which} been idle for ${IDLE_GPU_MS / 60_000} minutes or more. If your work needs fewer, lower "gpus" next time.`
      : null;
  }
}
