import type { Host } from '../hosts/host';
import type { Endpoint } from '../link/listener';
import { splice } from '../link/relay';
import { messageOf, UserError } from '../util/errors';
import { doorsToCall } from './doors';
import type { KernelEvent } from './events';
import type { Door, KernelRecord } from './record';

const PAUSE_MS = 2000;
/** Long enough for an agent to come by itself, if the service was merely away. */
const UNANSWERED_MS = 30_000;

/** Dials the agents that cannot dial the service. */
export class Calls {
  private readonly notBefore = new Map<string, number>();
  private readonly failingSince = new Map<string, number>();

  constructor(
    private readonly host: Host,
    private readonly own: Endpoint,
    private readonly hear: (event: KernelEvent) => void
  ) {}

  follow(record: KernelRecord): void {
    for (const [agent, door] of doorsToCall(record)) {
      if (Date.now() >= (this.notBefore.get(agent) ?? 0)) {
        this.notBefore.set(agent, Infinity);
        void this.call(agent, door).finally(() => this.notBefore.set(agent, Date.now() + PAUSE_MS));
      }
    }
  }

  private async call(agent: string, { addresses, port }: Door): Promise<void> {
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
      this.hear({ type: 'unanswered', agent, tried: failures.join(', ') });
    }
  }
}
