import fs from 'node:fs/promises';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { CoalescedTask } from '../util/async';
import { openIfPresent, parseJson } from '../util/files';
import { journalFiles, positionOf, type Position } from './files';

const answerHeader = z.object({
  generation: z.int(),
  offset: z.int(),
  /** With so many bytes, this generation may replace the last. */
  base: z.int(),
  isLast: z.boolean()
});

/** What the copier needs of a live kernel. */
export interface JournalSource {
  /** Opens a stream to the kernel's agent, if that is linked. */
  open(name: string): Duplex | undefined;
  /** The copy on disk goes this far. */
  copied(position: Position): void;
  /** Gives whether the write has succeeded. */
  attempt(write: () => Promise<unknown>): Promise<boolean>;
}

/** Copies a journal from its node to the kernel's folder. It asks for more only once the last is on disk. */
export class JournalCopier {
  private readonly files;
  private readonly task = new CoalescedTask(() => this.copy());
  private position: Position | undefined;
  private isDraft = false;
  private wantsLatest = false;
  /** Whether the last try was cut short, so that another is due. */
  isBehind = false;

  constructor(
    folder: string,
    private readonly source: JournalSource
  ) {
    this.files = journalFiles(folder);
  }

  /** Copies what the node has written. With `wantsLatest`, the node first writes all that it has seen. */
  run(wantsLatest = false): Promise<void> {
    this.wantsLatest ||= wantsLatest;
    return this.task.run();
  }

  settled(): Promise<void> {
    return this.task.settled();
  }

  private async copy(): Promise<void> {
    let suffix = this.wantsLatest ? ':now' : '';
    this.wantsLatest = this.isBehind = false;
    const isCopied = await this.source.attempt(async () => {
      while (await this.copyMore(suffix)) {
        suffix = '';
      }
    });
    if (!isCopied) {
      [this.position, this.isDraft, this.isBehind] = [undefined, false, true];
    }
  }

  /** Gives whether the node has more. */
  private async copyMore(suffix: string): Promise<boolean> {
    const before = (this.position ??= await this.readPosition());
    const stream = this.source.open(`journal:${before.generation}:${before.size}${suffix}`);
    const answer = stream ? await buffer(stream).catch(() => Buffer.alloc(0)) : Buffer.alloc(0);
    const start = answer.indexOf('\n') + 1;
    const header = answerHeader.safeParse(parseJson(answer.toString('utf8', 0, start))).data;
    if (!header) {
      return false;
    }
    const { generation, offset, base, isLast } = header;
    const position = { generation, size: offset + answer.length - start };
    if (position.size > offset) {
      const isDraft = (this.isDraft ||= offset === 0);
      const options = { flag: offset ? 'a' : 'w', mode: 0o600 };
      await fs.writeFile(this.files[isDraft ? 'draft' : 'copy'], answer.subarray(start), options);
      this.position = position;
    }
    if (this.isDraft && position.size >= base) {
      await fs.rename(this.files.draft, this.files.copy);
      this.isDraft = false;
    }
    if (!this.isDraft) {
      this.source.copied(position);
    }
    return !isLast;
  }

  private async readPosition(): Promise<Position> {
    const file = await openIfPresent(this.files.copy);
    return file ? positionOf(file).finally(() => file.close()) : { generation: 0, size: 0 };
  }
}
