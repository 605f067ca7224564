/** Slurm's words for the end of a job, or of a part of one. */
import type { Failure } from '../../model/failure';
import type { NodeFailure } from '../../model/scheduler';

/** The failure of a job that Slurm preempted. */
export const PREEMPTED: Failure = {
  cause: 'preempted',
  message: 'The job was preempted by one of higher priority.'
};

/** The states in which a job has ended, with the failure that each stands for if it names a cause. */
export const ENDINGS: Record<string, Failure | undefined> = {
  COMPLETED: undefined,
  FAILED: undefined,
  CANCELLED: { cause: 'cancelled', message: 'The job was cancelled from outside Tether.' },
  TIMEOUT: { cause: 'time-limit', message: 'The job reached its time limit.' },
  DEADLINE: { cause: 'time-limit', message: 'The job could not finish before its deadline.' },
  PREEMPTED,
  NODE_FAIL: { cause: 'node-failure', message: "The job's node failed." },
  BOOT_FAIL: { cause: 'node-failure', message: "The job's node did not boot." },
  OUT_OF_MEMORY: { cause: 'out-of-memory', message: 'The job ran out of memory.' }
};

/** Such as "0-2,5". Task N is the agent N + 1, since the batch script runs the first. */
function inTasks(tasks: string): NodeFailure['affects'] {
  const ranges = tasks.split(',').map(range => range.split('-').map(Number));
  return index => ranges.some(([first, last = first]) => index - 1 >= first && index - 1 <= last);
}

/** Finds srun's reports that agents have ended, by node failure, memory or exit, in the order printed. */
export function nodeFailures(output: string): NodeFailure[] {
  return output.split('\n').flatMap((evidence): NodeFailure | [] => {
    const node = /^srun: error: Node failure on ([\w-]+)/.exec(evidence)?.[1];
    if (node) {
      const affects = (_: number, host: string) => host.split('.')[0] === node;
      return { cause: 'node-failure', message: `The node ${node} has failed.`, evidence, affects };
    }
    const memory = {
      cause: 'out-of-memory',
      message: 'Slurm killed it for using too much memory.',
      evidence
    } as const;
    // Slurm ends the whole step, on every node.
    if (
      /^\S*(slurmstepd|\]).*error: Step\S* ?\S* exceeded (virtual )?memory limit/.test(evidence)
    ) {
      return { ...memory, affects: () => true };
    }
    const [, tasks, fate] = /^srun: error: \S+: tasks? ([\d,-]+): (.*)/.exec(evidence) ?? [];
    if (!tasks) {
      return [];
    }
    const failure: Failure = fate.startsWith('Out Of Memory')
      ? memory
      : { cause: 'unknown', message: "Tether's agent on its node has ended.", evidence };
    return { ...failure, affects: inTasks(tasks) };
  });
}
