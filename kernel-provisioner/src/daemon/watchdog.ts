import { spawn, type ChildProcess } from 'node:child_process';
import { OWN_COMMAND } from '../util/own-command';

/** The pipe closes as this service dies. The pause keeps one that crashes at its start from spinning. */
const SCRIPT = 'read -r _; sleep 1; exec "$@"';

/** A shell that starts another service if this one is killed while no Jupyter may be there to do so. */
export class Watchdog {
  private child: ChildProcess | undefined;

  /** Starts or ends the shell, as needed. */
  keep(isNeeded: boolean): void {
    if (!isNeeded) {
      this.child?.kill('SIGKILL');
      this.child = undefined;
    } else if (!this.child) {
      const words = ['-c', SCRIPT, 'tether-watchdog', ...OWN_COMMAND, 'service', 'ensure'];
      const child = spawn('/bin/sh', words, {
        detached: true,
        stdio: ['pipe', 'ignore', 'ignore']
      });
      const forget = () => (this.child = this.child === child ? undefined : this.child);
      this.child = child.on('exit', forget).on('error', forget);
    }
  }
}
