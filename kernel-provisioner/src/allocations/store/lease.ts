import fs from 'node:fs/promises';
import path from 'node:path';
import { CoalescedTask } from '../../util/async';
import { codeOf } from '../../util/errors';
import { createFile, exists, listFolder, readText, statOf } from '../../util/files';

const RENEW_MS = 5000;
/** A lease that has not been touched for this long has expired, on a home that answers at once. */
export const EXPIRY_MS = 30_000;
/** A stall of the home counts for this long after its end, which gives an owner time to renew. */
const STALL_MEMORY_MS = 60_000;

/** What a look at an allocation's lease files has found. */
export interface LeaseStatus {
  /** It is 0 if there is no lease. */
  number: number;
  isOwn: boolean;
  hasExpired: boolean;
}

let longestLook = { duration: 0, at: 0 };

/** A home that keeps this service waiting keeps the owner waiting too, so the expiry grows with it. */
function expiryAfterLook(startedAt: number): number {
  const look = { duration: Date.now() - startedAt, at: Date.now() };
  if (look.duration >= longestLook.duration || look.at - longestLook.at > STALL_MEMORY_MS) {
    longestLook = look;
  }
  return EXPIRY_MS + 2 * longestLook.duration;
}

/**
 * Says which service may change an allocation, among hosts that share a home. The highest `lease-N`
 * stands. Only one service can create the next, also on NFS, and its predecessor then yields.
 */
export class Lease {
  private number = 0;
  private renewedAt = 0;
  /** Callers share a look, or a home that hangs would take up every file thread. */
  private readonly successorCheck = new CoalescedTask(() => exists(this.fileOf(this.number + 1)));

  /** `lessee` is the same for a service and for the one that replaces it on its host. */
  constructor(
    private readonly folder: string,
    private readonly lessee: string
  ) {}

  async inspect(): Promise<LeaseStatus> {
    const startedAt = Date.now();
    const numbers = (await listFolder(this.folder)).map(name =>
      Number(/^lease-(\d+)$/.exec(name)?.[1] ?? 0)
    );
    const number = Math.max(0, ...numbers);
    const file = this.fileOf(number);
    const [stat, lessee] = await Promise.all([statOf(file), readText(file)]);
    const hasExpired = Date.now() - (stat?.mtimeMs ?? 0) > expiryAfterLook(startedAt);
    return { number, isOwn: lessee === this.lessee, hasExpired };
  }

  /** Gives false if another service has taken it since it was `seen`. */
  async take(seen: LeaseStatus): Promise<boolean> {
    this.number = seen.isOwn ? seen.number : seen.number + 1;
    try {
      if (!seen.isOwn) {
        await createFile(this.fileOf(this.number), this.lessee);
      }
    } catch (error) {
      if (codeOf(error) === 'EEXIST') {
        return false;
      }
      throw error;
    }
    return !(await this.isLost());
  }

  isLost(): Promise<boolean> {
    return this.successorCheck.run();
  }

  /** Touches the file if that is due. */
  async renew(): Promise<void> {
    const now = new Date();
    if (now.getTime() - this.renewedAt >= RENEW_MS) {
      await fs.utimes(this.fileOf(this.number), now, now);
      this.renewedAt = now.getTime();
    }
  }

  private fileOf(number: number): string {
    return path.join(this.folder, `lease-${number}`);
  }
}
