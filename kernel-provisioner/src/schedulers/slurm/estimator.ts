import type { Estimator } from '../../model/scheduler';
import { UserError } from '../../util/errors';
import { hasFlag, show } from './config';
import { linesOf } from './list-queues';
import { testSubmit } from './submit';

/** The reasons of jobs that wait for their turn. One that waits for anything else delays no other. */
const IN_LINE = /^(Resources|Priority|None|Nodes required)/;

/** Predicts start times from `sbatch --test-only` and squeue. */
export const estimator: Estimator = {
  async estimate(host, profile, size) {
    const seconds = /to start at (\d+)/.exec(await testSubmit(host, profile, size))?.[1];
    return seconds ? Number(seconds) * 1000 : null;
  },

  async queuePosition(host, queue, jobId) {
    const options = ['--states=PENDING', '--sort=-p,i', '--Format=JobID:|,StartTime:|,Reason:'];
    const lines = await linesOf(host, ['squeue', '--noheader', `--partition=${queue}`, ...options]);
    const rows = lines.map(line => line.split('|').map(cell => cell.trim()));
    const own = rows.findIndex(([id]) => id === jobId);
    const ahead = rows
      .slice(0, own < 0 ? undefined : own)
      .filter(([, , reason]) => IN_LINE.test(reason));
    const hidesOthers = hasFlag(await show(host, 'config'), 'PrivateData', 'jobs');
    return {
      ahead: hidesOthers ? null : ahead.length,
      startsAt: Number(rows[own]?.[1]) * 1000 || null,
      isShortOfNodes: rows[own]?.[2] === 'Resources'
    };
  },

  async shrink(host, jobId, { nodes, cores, memory }) {
    // The same update would take nodes away from a job that runs.
    const [state] = await linesOf(host, ['squeue', '--noheader', `--jobs=${jobId}`, '--format=%T']);
    if (state !== 'PENDING') {
      throw new UserError('The job has left the queue meanwhile, as it was.');
    }
    await linesOf(host, [
      'scontrol',
      'update',
      `JobId=${jobId}`,
      `NumNodes=${nodes}-${nodes}`,
      `NumTasks=${nodes}`,
      `NumCPUs=${nodes * (cores ?? 1)}`,
      ...(cores ? [`CPUsPerTask=${cores}`, `MinCPUsNode=${cores}`] : []),
      ...(typeof memory === 'number' ? [`MinMemoryNode=${memory}`] : [])
    ]);
  }
};
