import type { Caller } from '../../../../protocol/requests';
import type { CheckupView } from '../../../../protocol/launch-views';
import type { KernelManager } from '../../kernels/runtime/manager';
import { NotFoundError } from '../../util/errors';
import { Checkup } from './checkup';

/** Runs `doctor`'s checkups, and keeps the latest of each profile. */
export class Checkups {
  private readonly known = new Map<string, Checkup>();

  constructor(private readonly manager: KernelManager) {}

  /** Starts a checkup, or joins the one under way, so that a second click queues no second job. */
  begin(name: string, caller: Caller): CheckupView {
    if (this.known.get(name)?.view.state !== 'running') {
      this.known.set(name, new Checkup(name, caller, this.manager));
    }
    return this.of(name).view;
  }

  of(name: string): Checkup {
    const checkup = this.known.get(name);
    if (!checkup) {
      throw new NotFoundError(`No check of "${name}" is under way. Start it again.`);
    }
    return checkup;
  }
}
