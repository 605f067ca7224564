/**
 * The part of the reducer for agents that cannot dial the service, and listen for its call
 * instead.
 */
import type { AllocationEvent, AllocationStep } from './events';
import { agentKey, headKey, type AllocationRecord, type ReverseListener } from './record';

const ANNOUNCEMENT =
  /^Tether's agent (\S+)\/(\d+) waits for a call on port (\d+) of (\S+)\.(?: It has tried (.*))?$/gm;

/** Finds the lines in a job's output by which agents say where they listen. */
export function takeListenerAnnouncements({ record }: AllocationStep, output: string): void {
  for (const [, name, index, port, addresses, tried] of output.matchAll(ANNOUNCEMENT)) {
    const agent = agentKey(name, Number(index));
    const isOurs = record.submissions.some(submission => submission.name === name);
    if (isOurs && !(agent in record.agents)) {
      const listener = { addresses: addresses.split(','), port: Number(port), tried };
      record.reverseListeners = { ...record.reverseListeners, [agent]: listener };
    }
  }
}

/** The listeners of the agents that are not linked, and whose job may still run. */
export function listenersToDial({
  reverseListeners = {},
  agents,
  submissions
}: AllocationRecord): [string, ReverseListener][] {
  return Object.entries(reverseListeners).filter(([key]) => {
    const { link = 'away', ending } = agents[key] ?? {};
    const { phase = 'gone', jobs = [] } =
      submissions.find(({ name }) => key.startsWith(`${name}/`)) ?? {};
    const hasEnded = jobs.length > 1 && jobs[Number(key.split('/')[1])]?.state === 'ended';
    return link === 'away' && !ending && phase !== 'gone' && !hasEnded;
  });
}

/** Takes the news that neither end can reach the other. For the head, that ends the allocation. */
export function takeUnanswered(
  step: AllocationStep,
  { agent, tried }: Extract<AllocationEvent, { type: 'unanswered' }>
): void {
  const { record } = step;
  const back = record.reverseListeners?.[agent]?.tried;
  const evidence = `${back ? `The node tried ${back}. ` : ''}Tether tried ${tried}.`;
  if (agent in record.agents) {
    return;
  }
  if (agent !== headKey(record)) {
    step.warn(`A worker's node cannot be reached. ${evidence}`);
    return;
  }
  const host = record.profile.ssh ?? "Jupyter's host";
  const message = `No connection can be made between the node and ${host}. Set "network.ports" to a range that the firewall lets through, or "network.address" to an address of ${host} that the nodes can reach.`;
  step.end({ cause: 'network', message, evidence });
}
