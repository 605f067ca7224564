/** Ways to put asynchronous work in order. */

const ignore = () => undefined;

/** Runs the work for each key one piece at a time, in the order that it was given. */
export class KeyedQueue {
  private readonly last = new Map<string, Promise<unknown>>();

  run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(work, work);
    const leave = () => this.last.get(key) === result && this.last.delete(key);
    this.last.set(key, result);
    result.then(leave, leave);
    return result;
  }
}

/**
 * Runs one task whenever asked, and never twice at once. All who ask during a run share the next
 * one, so a slow disk gathers no backlog.
 */
export class CoalescedTask<T = void> {
  private running: Promise<T> | undefined;
  private next: Promise<T> | undefined;

  constructor(private readonly task: () => Promise<T>) {}

  get isIdle(): boolean {
    return !this.running && !this.next;
  }

  /** Gives the result of a run that begins no earlier than this call. */
  run(): Promise<T> {
    if (this.isIdle) {
      return this.start();
    }
    const start = () => this.start();
    return (this.next ??= this.running!.then(start, start));
  }

  /** Settles once all runs that have been asked for so far are over. It never rejects. */
  async settled(): Promise<void> {
    await (this.next ?? this.running)?.catch(ignore);
  }

  private start(): Promise<T> {
    this.next = undefined;
    return (this.running = this.task().finally(() => (this.running = undefined)));
  }
}

/** Waits for work that may hang, but no longer than this. The work goes on either way. */
export async function waitAtMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const limit = new Promise(resolve => (timer = setTimeout(resolve, milliseconds)));
  await Promise.race([work, limit]).finally(() => clearTimeout(timer));
}
