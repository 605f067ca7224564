import type { KernelSummary } from '../../protocol/views';

const WARNINGS_MS = [2, 10, 30].map(minutes => minutes * 60_000);

/**
 * Which warning of the time limit is due, as the milliseconds left at which it became so. None
 * comes in a job's first half.
 */
export function warningDue(
  { startedAt, endsAt }: Pick<KernelSummary, 'startedAt' | 'endsAt'>,
  now: number
): number | undefined {
  if (startedAt === null || endsAt === null) {
    return undefined;
  }
  const half = (endsAt - startedAt) / 2;
  const fitting = WARNINGS_MS.filter(left => left <= half);
  return (fitting.length ? fitting : [half]).find(left => endsAt - now <= left);
}
