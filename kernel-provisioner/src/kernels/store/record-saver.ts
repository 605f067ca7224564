import type { Lease } from '../../allocations/store/lease';
import type { FolderWriter } from '../../allocations/store/writer';
import { CoalescedTask } from '../../util/async';
import type { GroupRecords } from '../state/record';
import type { KernelFolders } from './folders';
import { writeRecords } from './records';

/** Saves the records of one allocation and its kernels in order. States that pass during a slow write are skipped. */
export class RecordSaver {
  private latest: GroupRecords | undefined;
  private saved: GroupRecords | undefined;
  private readonly task = new CoalescedTask(() => this.write());

  constructor(
    private readonly folders: KernelFolders,
    private readonly writer: FolderWriter,
    private readonly lease: Lease
  ) {}

  get isIdle(): boolean {
    return this.task.isIdle;
  }

  /** Gives whether these records, or later ones, are on disk. It never rejects. */
  save(records: GroupRecords): Promise<boolean> {
    this.latest = records;
    return this.task.run();
  }

  /** Settles once every save that has been asked for is over. */
  settled(): Promise<void> {
    return this.task.settled();
  }

  private async write(): Promise<boolean> {
    const { writer } = this;
    const isLost = () => this.lease.isLost();
    if (await isLost()) {
      return false;
    }
    const records = this.latest!;
    // After a failure all are written, since only a write can show that the disk works again.
    const saved = writer.error ? undefined : this.saved;
    const isSaved = await writer.attempt(() => writeRecords(this.folders, records, saved, isLost));
    this.saved = isSaved ? records : undefined;
    writer.error = isSaved ? null : writer.error;
    return isSaved;
  }
}
