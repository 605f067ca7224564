/** Handling takes no more than about this share of the time, however fast things come. */
const SHARE = 0.1;
const LONGEST_WAIT_MS = 1000;

/** Gathers items that can wait, and hands them over in batches, in the order that they came. */
export class Batcher<T> {
  private waiting: T[] = [];
  private timer: NodeJS.Timeout | undefined;
  private dueAt = 0;

  constructor(private readonly handle: (items: T[]) => void) {}

  add(item: T): void {
    this.waiting.push(item);
    this.timer ??= setTimeout(() => this.flush(), Math.max(0, this.dueAt - performance.now()));
  }

  /** Hands over what waits, and these, now. */
  flush(...urgent: T[]): void {
    const items = [...this.waiting, ...urgent];
    clearTimeout(this.timer);
    [this.waiting, this.timer] = [[], undefined];
    const start = performance.now();
    this.handle(items);
    this.dueAt = start + Math.min(LONGEST_WAIT_MS, (performance.now() - start) / SHARE);
  }
}
