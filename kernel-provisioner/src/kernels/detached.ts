/** The part of the state function that releases a kernel which no one holds. */
import type { Hold } from '../../../protocol/link';
import { formatDuration } from '../profiles/units';
import type { Turn } from './events';
import { endsAt } from './jobs';
import { headKey, type Holder, type KernelRecord } from './record';

/** A service may have been started by the very Jupyter that has come back for the kernel. */
export const RETURN_MS = 30_000;

/** In seconds. An agent that reaches no service goes by it too. */
export function detachedTimeout({ profile, client, isOffered }: KernelRecord): number {
  const isHere = profile.scheduler === 'local' && !profile.ssh;
  const isCheap = !isOffered && (isHere || client === 'script');
  return profile.detached_timeout ?? (isCheap ? 60 : 3600);
}

/** In seconds, for a job that has no time limit. Slurm calls that a year. */
const HELD_WITHOUT_LIMIT = 24 * 3600;
const LONGEST_LIMIT = 360 * 24 * 3600;

/** How long an agent that has lost the service goes on waiting for the kernel's holder, if at all. */
export function holdOf(record: KernelRecord): Hold | null {
  const { profile, holder, startedAt } = record;
  if (!holder || isUnclaimed(record)) {
    return null;
  }
  if (profile.scheduler === 'local' && !profile.ssh) {
    return { pid: holder.pid };
  }
  // A script can come back only where its own host may have slept.
  if (profile.detached_timeout !== undefined || (holder.kind === 'script' && !profile.ssh)) {
    return null;
  }
  const end = endsAt(record);
  const limit = end && startedAt !== null ? (end - startedAt) / 1000 : profile.walltime;
  return { seconds: limit && limit < LONGEST_LIMIT ? Math.ceil(limit) : HELD_WITHOUT_LIMIT };
}

/** A server may list such a kernel, but no one has come for it. */
export function isUnclaimed({ isOffered = false, session }: KernelRecord): boolean {
  return isOffered && !session;
}

export function releaseAt(record: KernelRecord): number | null {
  const timeout = detachedTimeout(record) * 1000;
  return record.idleSince === null
    ? null
    : Math.max(record.idleSince + timeout, record.resumedAt + Math.min(timeout, RETURN_MS));
}

export function takeHolder(turn: Turn, holder: Holder | null): void {
  const { record } = turn;
  if (
    record.submissions.length &&
    !record.ending &&
    !isUnclaimed(record) &&
    holder?.id !== record.holder?.id
  ) {
    turn.note(
      holder
        ? 'Jupyter has the kernel again.'
        : `No Jupyter has the kernel. It is released once it has been idle for ${formatDuration(detachedTimeout(record))}.`
    );
  }
  record.holder = holder;
  if (holder && !isUnclaimed(record)) {
    record.idleSince = null;
  }
}

/** While the link is down, there may be work for all that is known. The agent then decides. */
export function releaseIfForgotten(turn: Turn, busy: boolean): void {
  const { record, now } = turn;
  // A place in the queue costs nothing, and may have taken all night. No one comes back for a script's.
  const isQueued = record.submissions.length > 0 && !record.hasOpened && record.client === 'server';
  if (isQueued || (record.holder && !isUnclaimed(record))) {
    record.idleSince = null;
    return;
  }
  if (!record.open || record.agents[headKey(record)]?.link === 'up') {
    record.idleSince = busy && record.open ? null : (record.idleSince ?? now);
  } else {
    return;
  }
  if (now >= (releaseAt(record) ?? Infinity)) {
    const timeout = formatDuration(detachedTimeout(record));
    turn.end({
      cause: 'released',
      message: `The kernel was released, since it was idle for ${timeout} with no ${isUnclaimed(record) ? 'notebook' : 'Jupyter'}. Raise "detached_timeout" to keep it longer.`
    });
  }
}
