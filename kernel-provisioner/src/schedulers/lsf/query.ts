import type { Cause } from '../../../../protocol/views';
import { errorTextOf } from '../../hosts/commands';
import type { Failure } from '../../model/failure';
import type { Host } from '../../model/host';
import type { JobHandle, JobStatus } from '../../model/scheduler';

const FIELDS = 'jobid jobindex stat exit_code exit_reason time_left job_name pend_reason';
/** The time left comes in whole minutes. */
const DRIFT_MS = 90_000;

/** Versions differ in whether they give the reason's name, or only its description. */
const ENDINGS: [RegExp, Cause, string][] = [
  [/TERM_(MEMLIMIT|SWAP)|(memory|swap) usage limit/, 'out-of-memory', 'ran out of memory'],
  [
    /TERM_(RUNLIMIT|CPULIMIT|DEADLINE|WINDOW)|(run time|CPU usage) limit|deadline|run window/,
    'time-limit',
    'reached its time limit'
  ],
  [/TERM_(THREAD|PROCESS)LIMIT|(thread|process) limit/, 'thread-limit', 'had too many threads'],
  [/TERM_(PREEMPT|LOAD|RC)|preemption|reclaimed|due to load/, 'preempted', 'was preempted'],
  [/TERM_(ZOMBIE|REMOVE_HUNG_JOB|HOST)|LSF is not available/, 'node-failure', 'lost its node'],
  [
    /TERM_(\w*OWNER|\w*ADMIN|BUCKET_KILL)|by (owner|root)|bkill/,
    'cancelled',
    'was cancelled from outside Tether'
  ],
  [/TERM_CWD_NOTEXIST|working directory/, 'permission', 'could not enter its folder'],
  [/TERM_PRE_EXEC_FAIL|pre-exec/, 'unknown', "failed the site's check before it started"]
];

const knownEnds = new WeakMap<Host, Map<string, number | undefined>>();

function rowOf(line: string) {
  const cells = line.split('|').map(cell => cell.trim().replace(/^-$/, ''));
  const [job, index, stat, code, reason, left, name = '', ...waits] = cells;
  return {
    stat,
    code,
    reason,
    left,
    index: Number(index),
    wait: waits.join('|'),
    id: Number(index) ? `${job.replace(/\[.*/, '')}[${index}]` : job,
    name: name.replace(/\[[\d,:-]+\]$/, '')
  };
}

function statusOf(row: ReturnType<typeof rowOf>, knownEnd: number | undefined): JobStatus {
  const { id, stat, code, reason, left, wait } = row;
  const details = [reason, code && `exit status ${code}`].filter(Boolean).join(', ');
  const words = `LSF: job ${id} is ${stat}${details && ` (${details})`}`;
  const endingFor = (text: string): Failure | undefined => {
    const [, cause, fate] = ENDINGS.find(([pattern]) => pattern.test(text)) ?? [];
    return cause && { cause, message: `The job ${fate}.`, evidence: words };
  };
  if (stat === 'DONE' || stat === 'EXIT') {
    return { id, state: 'ended', ending: endingFor(reason), exit: { status: Number(code), words } };
  }
  if (['PEND', 'PSUSP', 'WAIT', 'PROV'].includes(stat)) {
    const held = `The job is held. Release it with: bresume ${id}`;
    const text = stat === 'PSUSP' ? held : wait.replace(/;?\s*$/, '') || 'Waiting for its turn.';
    return { id, state: 'pending', wait: { code: stat, text, blocked: false } };
  }
  if (stat === 'ZOMBI') {
    return { id, state: 'running', closing: true, ending: endingFor('TERM_ZOMBIE') };
  }
  if (stat === 'USUSP' || stat === 'SSUSP') {
    return { id, state: 'running', suspended: true };
  }
  // In UNKWN, or a state that is new to us, it may still hold its hosts.
  const [, hours, minutes] = /^(\d+):(\d+) L/.exec(left) ?? [];
  const end = Date.now() + (Number(hours) * 60 + Number(minutes)) * 60_000;
  const hasMoved = hours !== undefined && Math.abs(end - (knownEnd ?? 0)) > DRIFT_MS;
  return { id, state: 'running', endsAt: hasMoved ? end : knownEnd };
}

/** Lists the jobs of each submission, with one call of bjobs. */
export async function query(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>> {
  const result = await host.run(['bjobs', '-a', '-noheader', '-o', `${FIELDS} delimiter='|'`]);
  if (result.code !== 0 && !/^No (\w+ )?job found/m.test(result.stderr)) {
    throw new Error(errorTextOf('bjobs', result));
  }
  const rows = result.stdout
    .split('\n')
    .filter(line => /^\s*\d+\S*\s*\|/.test(line))
    .map(rowOf)
    .sort((a, b) => a.index - b.index);
  const ends = knownEnds.get(host);
  const answer = new Map(
    handles.map(({ name, ids }) => [
      name,
      rows
        .filter(row => row.name === name || ids.includes(row.id))
        .map(row => ({ ...statusOf(row, ends?.get(row.id)), renamed: row.name !== name }))
    ])
  );
  knownEnds.set(host, new Map([...answer.values()].flat().map(({ id, endsAt }) => [id, endsAt])));
  return answer;
}
