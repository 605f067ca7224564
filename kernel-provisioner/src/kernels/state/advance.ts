/** Runs the allocation's reducer and the kernel's together. */
import type { AllocationAction, AllocationEvent } from '../../allocations/state/events';
import { reduceAllocation } from '../../allocations/state/reducer';
import type { AnyEvent, KernelAction, KernelEvent } from './events';
import { KERNEL, type Records } from './record';
import { reduceKernel } from './reducer';

/** An effect that either reducer names. */
export type Action = AllocationAction | KernelAction;

const KERNELS_OWN: Record<KernelEvent['type'], true> = {
  signal: true,
  stop: true,
  'given-up': true,
  'shutdown-requested': true,
  holder: true,
  session: true,
  'run-progress': true
};

/** Whether the allocation's reducer takes this event. The kernel's sees them all. */
export function isForAllocation(event: AnyEvent): event is AllocationEvent {
  return event.type === 'process' ? event.name !== KERNEL : !(event.type in KERNELS_OWN);
}

/**
 * Gives the records that follow from these events, and what to do about them. The allocation takes
 * the events first, then the kernel, and then the allocation takes what the kernel has asked of it.
 */
export function advance(
  records: Records,
  events: AnyEvent[],
  now: number
): { records: Records; actions: Action[] } {
  let { kernel, allocation } = records;
  const actions: Action[] = [];
  if (allocation.endedAt !== null) {
    return { records, actions };
  }
  let forAllocation = events.filter(isForAllocation);
  // A holder is a process of the last service's host, so it does not come along to another.
  let forKernel = events.map<AnyEvent>(event =>
    event.type === 'loaded' && event.owner !== allocation.owner
      ? { type: 'holder', holder: null }
      : event
  );
  do {
    const first = reduceAllocation(allocation, forAllocation, kernel, now);
    const second = reduceKernel(kernel, forKernel, first.record, now);
    [allocation, kernel] = [first.record, second.record];
    actions.push(...first.actions, ...second.actions);
    [forAllocation, forKernel] = [second.requests, []];
  } while (forAllocation.length);
  return { records: { kernel, allocation }, actions };
}
