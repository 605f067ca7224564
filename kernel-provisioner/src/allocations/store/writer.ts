import type { Logger } from 'pino';
import { CoalescedTask } from '../../util/async';
import { messageOf, writeErrorMessage } from '../../util/errors';
import type { AllocationFolder } from './folder';

/** Past this much that is not yet on disk, agents are left to hold their logs. */
const BACKLOG_BYTES = 4 * 2 ** 20;

/**
 * Writes to a live allocation's folder, and keeps no caller waiting. A full disk must not end the
 * allocation, nor keep it from ending, so a failed write is only remembered.
 */
export class FolderWriter {
  /** Why the last write failed. It is cleared once the records have been saved again. */
  error: string | null = null;
  /** The logs that exist, or will once the backlog is written. */
  readonly sources: Set<string>;
  private backlog = new Map<string, Buffer[]>();
  private backlogBytes = 0;
  private readonly flush = new CoalescedTask(() => this.writeBacklog());

  constructor(
    readonly folder: AllocationFolder,
    sources: string[],
    private readonly log: Logger
  ) {
    this.sources = new Set(sources);
  }

  /** Whether all that was added to the logs has been written. */
  get isIdle(): boolean {
    return this.flush.isIdle;
  }

  /** Whether those who can should stop adding to the logs, until `logsWritten`. */
  get isBacklogged(): boolean {
    return this.backlogBytes > BACKLOG_BYTES;
  }

  /** Gives whether the write has succeeded. It never rejects. */
  async attempt(write: () => Promise<unknown>): Promise<boolean> {
    try {
      await write();
      return true;
    } catch (error) {
      if (!this.error) {
        this.log.warn(`Cannot write to ${this.folder.location}: ${messageOf(error)}`);
      }
      this.error = writeErrorMessage(this.folder.location, error);
      return false;
    }
  }

  append(source: string, content: Buffer): void {
    const chunks = this.backlog.get(source) ?? [];
    chunks.push(content);
    this.backlog.set(source, chunks);
    this.backlogBytes += content.length;
    this.sources.add(source);
    void this.flush.run();
  }

  /** Adds lines of Tether's own to the job log. */
  note(...texts: string[]): void {
    if (texts.length) {
      const time = new Date().toTimeString().slice(0, 8);
      this.append('job', Buffer.from(texts.map(text => `[${time}] ${text}\n`).join('')));
    }
  }

  /** Settles once all that has been added so far is on disk, or has failed. */
  logsWritten(): Promise<void> {
    return this.flush.settled();
  }

  private async writeBacklog(): Promise<void> {
    const batch = this.backlog;
    this.backlog = new Map();
    for (const [source, chunks] of batch) {
      const bytes = Buffer.concat(chunks);
      await this.attempt(() => this.folder.logs.append(source, bytes));
      this.backlogBytes -= bytes.length;
    }
  }
}
