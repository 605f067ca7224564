import type { Host } from '../hosts/host';
import type { JobHandle, Scheduler } from '../schedulers/scheduler';
import { messageOf } from '../util/errors';
import type { KernelEvent } from './events';

const SHORTEST_MS = 500;
const LONGEST_MS = 20_000;

export interface Watched {
  /** The submissions that the scheduler may know of by now. */
  handles(): JobHandle[];
  /** A job's last output is what explains its end. */
  catchUp?(): Promise<void>;
  hear(event: KernelEvent): void;
}

/** One query for all jobs on one scheduler. It asks soon after news, then less and less often. */
export class Poller {
  readonly watched = new Set<Watched>();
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
  poke(within = SHORTEST_MS): void {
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
    if (this.watched.size) {
      this.schedule();
    }
  }

  /** A fault in one kernel must not keep the answer from the others. */
  private async query(): Promise<void> {
    const asked = [...this.watched].flatMap(kernel =>
      kernel.handles().map(handle => ({ kernel, handle }))
    );
    if (!asked.length) {
      return;
    }
    const handles = asked.map(({ handle }) => handle);
    const answer = await this.scheduler.query(this.host, handles).catch(messageOf);
    if (typeof answer !== 'string') {
      await Promise.allSettled([...this.watched].flatMap(kernel => kernel.catchUp?.() ?? []));
    }
    for (const { kernel, handle } of asked) {
      const { name } = handle;
      try {
        if (typeof answer === 'string') {
          kernel.hear({ type: 'query-failed', message: answer });
        } else if (answer.has(name)) {
          kernel.hear({ type: 'jobs', name, jobs: answer.get(name)! });
        }
      } catch (error) {
        this.onFault(error);
      }
    }
  }
}
