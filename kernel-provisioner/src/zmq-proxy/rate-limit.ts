/**
 * A Jupyter server drops output that exceeds 1000 messages or 1 MB of text a second, over 3 s. A
 * backlog would, so it is replayed at half those rates, but never slower than the kernel made it.
 */
import type { MessageInfo } from './zmtp';

const WINDOW_MS = 3000;
/** The server counts a message when it gets round to it, which may be this much later. */
const MARGIN_MS = 1000;
const MESSAGES_PER_MS = 0.5;
const BYTES_PER_MS = 500;
const UNCOUNTED = ['status', 'comm_open', 'execute_input'];

/** Says when each message may go on to Jupyter. Times are in milliseconds. */
export class RateLimiter {
  private window: { made: number; due: number; cost: number }[] = [];
  private spent = 0;
  private lastDate = NaN;
  private made = 0;
  private due = -Infinity;

  next({ type, date, bytes, isIdle, isReplay }: MessageInfo, now: number): number {
    if (isIdle) {
      // The server starts counting anew.
      [this.window, this.spent] = [[], 0];
    }
    if (UNCOUNTED.includes(type)) {
      return now;
    }
    const cost = Math.max(1 / MESSAGES_PER_MS, type === 'stream' ? bytes / BYTES_PER_MS : 0);
    const gap = isReplay ? cost : Math.max(0, date - this.lastDate) || 0;
    this.lastDate = date;
    this.made += gap;
    this.spent += cost;
    this.due = Math.max(now, this.due + Math.min(gap, cost));
    this.makeRoom();
    this.window.push({ made: this.made, due: this.due, cost });
    return this.due;
  }

  /** Past the budget, a message shares a window only with those that it shared one with live. */
  private makeRoom(): void {
    const span = WINDOW_MS + MARGIN_MS;
    while (this.window.length) {
      const [oldest] = this.window;
      const age = this.made - oldest.made;
      if (this.spent > span && age >= WINDOW_MS) {
        this.due = Math.max(this.due, oldest.due + Math.min(age, span));
      } else if (oldest.due + span > this.due) {
        return;
      }
      this.spent -= oldest.cost;
      this.window.shift();
    }
  }
}
