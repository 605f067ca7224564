import type { Endpoint } from '../../model/endpoint';
import type { Host } from '../../model/host';
import { splice } from '../../transport/relay';
import { messageOf, UserError } from '../../util/errors';
import type { AllocationEvent } from '../state/events';
import type { AllocationRecord, ReverseListener } from '../state/record';
import { listenersToDial } from '../state/reverse-listeners';

const PAUSE_MS = 2000;
/** Long enough for an agent to come by itself, if the service was merely away. */
const UNANSWERED_MS = 30_000;

/** Dials the agents that cannot dial the service, as behind a firewall. */
export class ReverseDialer {
  private readonly notBefore = new Map<string, number>();
  private readonly failingSince = new Map<string, number>();

  constructor(
    private readonly host: Host,
    private readonly own: Endpoint,
    private readonly dispatch: (event: AllocationEvent) => void
  ) {}

  dialListeners(record: AllocationRecord): void {
    for (const [agent, listener] of listenersToDial(record)) {
      if (Date.now() >= (this.notBefore.get(agent) ?? 0)) {
        this.notBefore.set(agent, Infinity);
        void this.call(agent, listener).finally(() =>
          this.notBefore.set(agent, Date.now() + PAUSE_MS)
        );
      }
    }
  }

  private async call(agent: string, { addresses, port }: ReverseListener): Promise<void> {
    const failures = [];
    for (const address of addresses) {
      try {
        const duplex = await this.host.dial(address, port);
        this.failingSince.delete(agent);
        return await splice(duplex, this.own);
      } catch (error) {
        if (error instanceof UserError) {
          this.failingSince.delete(agent);
          return;
        }
        failures.push(`${address}:${port} (${messageOf(error)})`);
      }
    }
    const since = this.failingSince.get(agent) ?? Date.now();
    const isDue = Date.now() - since >= UNANSWERED_MS;
    this.failingSince.set(agent, isDue ? Infinity : since);
    if (isDue) {
      this.dispatch({ type: 'unanswered', agent, tried: failures.join(', ') });
    }
  }
}
