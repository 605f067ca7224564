import type { Host } from '../../model/host';
import type { JobHandle, Scheduler } from '../../model/scheduler';
import { messageOf } from '../../util/errors';
import type { AllocationEvent } from '../state/events';

const SHORTEST_MS = 500;
const LONGEST_MS = 20_000;

/** An allocation whose jobs are asked about, and which takes the answers. */
export interface Polled {
  /** The submissions that the scheduler may know of by now. */
  handles(): JobHandle[];
  /** Reads the job's latest output first, since that is what explains its end. */
  takeOutput?(): Promise<void>;
  dispatch(event: AllocationEvent): void;
}

/**
 * Asks one scheduler about all jobs in one query: soon after news, and then less and less often.
 */
export class Poller {
  readonly polled = new Set<Polled>();
  private delay = SHORTEST_MS;
  private timer: NodeJS.Timeout | undefined;
  private asking = false;
  private askedAt = 0;

  constructor(
    private readonly scheduler: Pick<Scheduler, 'query'>,
    private readonly host: Host,
    private readonly onFault: (error: unknown) => void
  ) {}

  /** Something has happened that the scheduler can explain. */
  pollSoon(within = SHORTEST_MS): void {
    this.delay = Math.min(this.delay, within);
    if (!this.asking) {
      this.schedule();
    }
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(
      () => void this.ask(),
      Math.max(0, this.askedAt + this.delay - Date.now())
    ).unref();
  }

  private async ask(): Promise<void> {
    this.asking = true;
    this.delay = Math.min(LONGEST_MS, this.delay * 1.5);
    await this.query().catch(this.onFault);
    this.asking = false;
    this.askedAt = Date.now();
    if (this.polled.size) {
      this.schedule();
    }
  }

  /** A fault in one allocation must not keep the answer from the others. */
  private async query(): Promise<void> {
    const asked = [...this.polled].flatMap(allocation =>
      allocation.handles().map(handle => ({ allocation, handle }))
    );
    if (!asked.length) {
      return;
    }
    const handles = asked.map(({ handle }) => handle);
    const answer = await this.scheduler.query(this.host, handles).catch(messageOf);
    if (typeof answer !== 'string') {
      await Promise.allSettled(
        [...this.polled].flatMap(allocation => allocation.takeOutput?.() ?? [])
      );
    }
    for (const { allocation, handle } of asked) {
      const { name } = handle;
      try {
        if (typeof answer === 'string') {
          allocation.dispatch({ type: 'query-failed', message: answer });
        } else if (answer.has(name)) {
          allocation.dispatch({ type: 'jobs', name, jobs: answer.get(name)! });
        }
      } catch (error) {
        this.onFault(error);
      }
    }
  }
}
