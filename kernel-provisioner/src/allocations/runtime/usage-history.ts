import type { Samples, Usage } from '../../../../protocol/views';

const SPAN_MS = 5 * 60_000;
/** Just under two of an agent's reports. */
const STEP_MS = 3500;
const FIELDS = 3;

/** Each process's CPU and memory over the last few minutes, for the panel's plots. */
export class UsageHistory {
  /** Time, cores and memory in a row, since a thousand workers' objects would weigh too much. */
  private readonly series = new Map<string, number[]>();

  take(name: string, { cpu, memory }: Usage, now: number): void {
    const series = this.series.get(name) ?? [];
    this.series.set(name, series);
    if (series.length < 2 * FIELDS || now - series.at(-FIELDS)! >= STEP_MS) {
      series.push(now, cpu, memory);
    }
    while (now - series[0] >= SPAN_MS) {
      series.splice(0, FIELDS);
    }
  }

  of(name: string): Samples {
    const series = this.series.get(name) ?? [];
    const samples: Samples = {};
    for (let at = 0; at < series.length; at += FIELDS) {
      samples[series[at]] = [series[at + 1], series[at + 2]];
    }
    return samples;
  }

  forget(name: string): void {
    this.series.delete(name);
  }
}
