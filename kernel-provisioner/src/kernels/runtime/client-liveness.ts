import type { Holder } from '../../../../protocol/requests';
import { codeOf } from '../../util/errors';

/** A holder that lives has this long to open its request, after a launch or a new service's start. */
const GRACE_MS = 30_000;

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

/**
 * Knows whether a kernel's holder is still there. A holder keeps a request open for as long as it
 * is.
 */
export class ClientLiveness {
  /** Whether this service has ever heard from the holder. */
  hasBeenSeen = false;
  private requests = 0;
  private graceEnds = Date.now() + GRACE_MS;

  expectRequest(): void {
    this.hasBeenSeen = true;
    this.graceEnds = Date.now() + GRACE_MS;
  }

  async trackRequest(closed: Promise<void>): Promise<void> {
    this.requests++;
    this.graceEnds = 0;
    await closed;
    this.requests--;
  }

  isAlive({ pid }: Holder): boolean {
    return this.requests > 0 || (Date.now() < this.graceEnds && isRunning(pid));
  }
}
