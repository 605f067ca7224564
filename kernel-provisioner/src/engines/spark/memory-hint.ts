import { raiseKeyHint } from '../../diagnosis/summaries';
import type { MemoryShortage } from '../../model/engine';
import type { Profile } from '../../model/profile';

/** Matches the evidence of a full Java heap, as opposed to a process that was killed from outside. */
export const HEAP_IS_FULL = /java\.lang\.OutOfMemoryError|code 52/;

function raiseProperty(key: string, profile?: Profile): string {
  return `${raiseKeyHint(key, profile?.spark?.conf?.[key])}, under spark.conf`;
}

/** The hint to give an executor more memory by the Spark property `key`. */
export function executorHint(key: string, profile?: Profile): string {
  return `${raiseProperty(key, profile)}, or use smaller partitions.`;
}

/** Names the Spark property to raise, where the profile's own memory keys would not help. */
export function memoryHint({ profile, evidence, isWorker }: MemoryShortage): string | undefined {
  if (isWorker) {
    const key = 'spark.executor.memory';
    return key in (profile?.spark?.conf ?? {}) ? executorHint(key, profile) : undefined;
  }
  return HEAP_IS_FULL.test(evidence)
    ? `${raiseProperty('spark.driver.memory', profile)}, or collect less to the driver.`
    : undefined;
}
