/** Asks Slurm more about a job whose reason alone cannot say whether it will ever start. */
import type { Wait } from '../../../../protocol/views';
import type { Host } from '../../model/host';
import { CAP_REASON, compareWithCaps } from './caps';
import { fieldOf, show } from './config';
import { BUDGET_REASON, explainWait } from './reasons';
import type { Row } from './rows';

const FRESH_MS = 60_000;

const passing = (code: string, text: string): Wait => ({ code, text, blocked: false });

/** Slurm charges a budget with all the time that running jobs have asked for, until they end. */
async function mayBeBooked(host: Host, job: string, reason: string): Promise<boolean> {
  const [option, field] = reason.startsWith('QOS') ? ['qos', 'QOS'] : ['account', 'Account'];
  const filter = `--${option}=${fieldOf(job, field)}`;
  const { code, stdout } = await host.run([
    'squeue',
    '--all',
    '--noheader',
    '--states=R,S',
    filter
  ]);
  return code !== 0 || Boolean(stdout.trim());
}

async function examine(host: Host, { id, reason }: Row, isAlone: boolean): Promise<Wait> {
  const [job] = (await show(host, 'job', id)).split('\n');
  if (fieldOf(job, 'Partition')?.includes(',')) {
    return passing(reason, `One of its queues gives the reason "${reason}". Another may start it.`);
  }
  if (BUDGET_REASON.test(reason) && (await mayBeBooked(host, job, reason))) {
    const text =
      'What is left of the budget does not cover it, unless jobs that run now end early. A shorter "walltime", or another "account", may start sooner.';
    return passing(reason, text);
  }
  const found = CAP_REASON.test(reason) ? await compareWithCaps(host, job, reason) : null;
  const why =
    found === undefined && isAlone && reason.includes('PerUser')
      ? 'You have no other job. Ask for less, or choose another "qos".'
      : found;
  const text = `The job can never start, since it is above a limit by itself. ${why}`;
  return why
    ? { code: reason, text, blocked: true, cause: 'request-too-large' }
    : explainWait(reason);
}

const answers = new WeakMap<Host, Map<string, Promise<Wait>>>();

/**
 * Why a job waits. The jobs of an array are alike, so Slurm is asked about one of them, once a minute.
 * `isAlone` says that the user has no job that runs.
 */
export async function waitOf(host: Host, row: Row, isAlone: boolean): Promise<Wait> {
  const wait = explainWait(row.state === 'PENDING' ? row.reason : row.state);
  if (!wait.blocked && !CAP_REASON.test(wait.code)) {
    return wait;
  }
  const known = answers.get(host) ?? new Map<string, Promise<Wait>>();
  const key = `${row.id.split('_')[0]} ${row.reason} ${isAlone}`;
  if (!known.has(key)) {
    const unsure = () => ({ ...wait, blocked: false, cause: undefined });
    answers.set(host, known.set(key, examine(host, row, isAlone).catch(unsure)));
    setTimeout(() => known.delete(key), FRESH_MS).unref();
  }
  return known.get(key)!;
}
