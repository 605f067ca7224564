import { spawn } from 'node:child_process';
import { CoalescedTask } from '../util/async';
import { statOf } from '../util/files';
import { OWN_COMMAND } from '../util/own-command';

/** Whether one version number is later than another. */
export function isLater(version: string, other: string): boolean {
  return version.localeCompare(other, 'en', { numeric: true }) > 0;
}

async function bundleStamp(): Promise<string | undefined> {
  const stat = await statOf(OWN_COMMAND[1]).catch(() => undefined);
  return stat && `${stat.size} ${stat.mtimeMs}`;
}

/** Knows whether, after an upgrade, another Tether should take this service's place, and which. */
export class Handover {
  private readonly started = bundleStamp();
  private lastSeen: string | undefined;
  private isReplaced = false;
  private successor: string[] | undefined;
  /** An installer has done with the bundle once that stays the same between two looks. */
  private readonly look = new CoalescedTask(async () => {
    const stamp = await bundleStamp();
    this.isReplaced =
      stamp !== undefined && stamp !== (await this.started) && stamp === this.lastSeen;
    this.lastSeen = stamp;
  });

  /** A later version, installed elsewhere, has asked to take over. */
  setSuccessor(command: string[]): void {
    this.successor = command;
  }

  /** Call every second. It answers from the last look at the bundle, and begins the next. */
  isDue(): boolean {
    if (this.look.isIdle) {
      void this.look.run();
    }
    return this.isReplaced || this.successor !== undefined;
  }

  /** Call as the service exits. The successor starts its own once this one's socket is dead. */
  startSuccessor(): void {
    const [node, bundle] = this.successor ?? OWN_COMMAND;
    spawn(node, [bundle, 'service', 'ensure'], { detached: true, stdio: 'ignore' }).on(
      'error',
      () => undefined
    );
  }
}
