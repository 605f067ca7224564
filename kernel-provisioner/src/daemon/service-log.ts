import fs from 'node:fs/promises';
import type { Jupyter } from '../../../protocol/requests';
import { CoalescedTask } from '../util/async';
import { sizeOf } from '../util/files';
import { runtimeFile } from './socket-folder';

const LOG_BYTES = 4 * 2 ** 20;

/** The service's own log, as a destination for pino. It keeps one earlier file. */
export class ServiceLog {
  private backlog = '';
  // A full disk is reported by each kernel.
  private readonly flush = new CoalescedTask(() => this.writeBacklog().catch(() => undefined));

  constructor(private readonly jupyter: Jupyter) {}

  write(line: string): void {
    this.backlog += this.backlog.length < LOG_BYTES ? line : '';
    void this.flush.run();
  }

  /** The file is opened by name each time, since the runtime folder may have been purged. */
  private async writeBacklog(): Promise<void> {
    const lines = this.backlog;
    this.backlog = '';
    const file = await runtimeFile(this.jupyter, 'log');
    if ((await sizeOf(file)) > LOG_BYTES) {
      await fs.copyFile(file, `${file}.old`);
      await fs.truncate(file);
    }
    await fs.appendFile(file, lines, { mode: 0o600 });
  }
}
