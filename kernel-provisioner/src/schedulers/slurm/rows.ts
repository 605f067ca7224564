/** Reads what squeue, scontrol and sacct say of jobs. */
import { errorTextOf } from '../../hosts/commands';
import type { Host } from '../../model/host';
import { fieldOf } from './config';
import { ENDINGS } from './endings';

/** The reason comes last, since it may hold anything. */
const COLUMNS = [
  'JobArrayID:|',
  'State:|',
  'EndTime:|',
  'exit_code:|',
  'PreemptTime:|',
  'Name:|',
  'Reason:'
];
const EPOCH_TIMES = { env: { SLURM_TIME_FORMAT: '%s' } };

/** What Slurm says of one job, or of one task of an array. */
export interface Row {
  id: string;
  state: string;
  /** What the accounts say, while the controller says only that it is closing. */
  accountedState?: string;
  end?: string;
  status: number;
  signal: number;
  isPreempted?: boolean;
  name?: string;
  reason: string;
}

const cellsOf = (table: string) =>
  table.split('\n').map(line => line.split('|').map(cell => cell.trim()));

/** Slurm writes `status:signal`, except that squeue gives a raw wait status before 23.02. */
function exitOf(written = ''): Pick<Row, 'status' | 'signal'> {
  const [first, signal] = written.split(':').map(Number);
  return written.includes(':')
    ? { status: first, signal }
    : { status: first >> 8, signal: first & 0x7f };
}

const isTime = (written = '') => /^[1-9]/.test(written);

/** Lists all of the user's jobs with squeue. A line that was cut short is left out. */
export async function listedRows(host: Host): Promise<Row[]> {
  const options = ['--me', '--all', '--states=all', '--array', '--noheader'];
  const result = await host.run(['squeue', ...options, `--Format=${COLUMNS.join()}`], EPOCH_TIMES);
  if (result.code !== 0) {
    throw new Error(errorTextOf('squeue', result));
  }
  return cellsOf(result.stdout)
    .filter(cells => cells.length >= COLUMNS.length)
    .map(([id, state, end, exit, preempted, name, ...reason]) => ({
      id,
      state,
      end,
      name,
      ...exitOf(exit),
      isPreempted: isTime(preempted),
      reason: reason.join('|')
    }));
}

/** The tasks of an array that still wait share one line, which names them as in "2,5-9%4". */
function idsOnLine(field: (name: string) => string | undefined): string[] {
  const tasks = field('ArrayTaskId');
  if (tasks === undefined) {
    return [field('JobId') ?? ''];
  }
  return tasks.split(',').flatMap(range => {
    const [first, last = first] = range.split('-').map(end => parseInt(end));
    return Array.from(
      { length: last - first + 1 },
      (_, n) => `${field('ArrayJobId')}_${first + n}`
    );
  });
}

/**
 * Asks scontrol about one job or array. It is empty if Slurm has forgotten it. Throws if Slurm
 * does not say.
 */
export async function shownRows(host: Host, jobId: string): Promise<Row[]> {
  const result = await host.run(['scontrol', '--oneliner', 'show', 'job', jobId], {
    // Or a long list of tasks is cut short.
    env: { ...EPOCH_TIMES.env, SLURM_BITSTR_LEN: '0' }
  });
  if (/Invalid job id/.test(result.stderr)) {
    return [];
  }
  const lines = result.stdout.split('\n').filter(line => /^JobId=.* ExitCode=/.test(line));
  if (result.code !== 0 || !lines.length) {
    throw new Error(`squeue does not list job ${jobId}. ${errorTextOf('scontrol', result)}`);
  }
  return lines.flatMap(line => {
    const field = (name: string) => fieldOf(line, name);
    return idsOnLine(field).map(id => ({
      id,
      state: field('JobState') ?? '',
      end: field('EndTime'),
      name: field('JobName'),
      ...exitOf(field('ExitCode')),
      isPreempted: isTime(field('PreemptTime')),
      reason: (field('Reason') ?? '').replaceAll('_', ' ')
    }));
  });
}

/**
 * Asks sacct about jobs that the controller has forgotten. A site with no accounting gives none.
 */
export async function accountedRows(host: Host, ids: string[]): Promise<Row[]> {
  const options = ['--noheader', '--parsable2', '--allocations', '--format=JobID,State,ExitCode'];
  // Unlike the other commands, it does not read that variable, and another cluster has the same ids.
  const sacct = 'exec sacct ${SLURM_CLUSTERS:+"--clusters=$SLURM_CLUSTERS"} "$@"';
  const result = await host
    .run(['sh', '-c', sacct, 'sacct', ...options, `--jobs=${ids.join()}`])
    .catch(() => undefined);
  return cellsOf(result?.stdout ?? '').flatMap(([id, words = '', exit]) => {
    const [state, ...reason] = words.split(' ');
    return state in ENDINGS ? { id, state, ...exitOf(exit), reason: reason.join(' ') } : [];
  });
}
