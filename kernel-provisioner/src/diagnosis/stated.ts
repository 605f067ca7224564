/** How a job script or an agent says why it gives up: by a line, and by its exit status. */
import type { Cause } from '../../../protocol/views';
import type { Failure } from '../model/failure';

const LINE = /^tether: \[([a-z-]+)\] (.+)$/m;

/**
 * The status with which a job script exits for each cause. It explains a job whose output cannot
 * be read.
 */
export const EXIT_STATUSES: Partial<Record<Cause, number>> = {
  unknown: 80,
  'module-not-found': 81,
  'env-not-found': 82,
  'missing-package': 83,
  'version-mismatch': 84,
  java: 85,
  network: 86,
  permission: 87,
  'disk-full': 88,
  'time-limit': 89,
  released: 90,
  cancelled: 91,
  container: 92
};

const STATED_CAUSES = Object.keys(EXIT_STATUSES) as Cause[];

/** The failure in the first `tether: [cause] message` line of the output. */
export function statedFailure(output: string): Failure | undefined {
  const [, word, message] = LINE.exec(output) ?? [];
  const cause = STATED_CAUSES.find(candidate => candidate === word);
  return cause && { cause, message };
}

/** The cause that a job script's exit status stands for, if any. */
export function causeOfStatus(status: number | undefined): Cause | undefined {
  return STATED_CAUSES.find(cause => EXIT_STATUSES[cause] === status);
}
