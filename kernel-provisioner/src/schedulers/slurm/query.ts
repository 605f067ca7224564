import type { Wait } from '../../../../protocol/views';
import type { Failure } from '../../model/failure';
import type { Host } from '../../model/host';
import type { JobHandle, JobStatus } from '../../model/scheduler';
import { ENDINGS, PREEMPTED } from './endings';
import { accountedRows, listedRows, shownRows, type Row } from './rows';
import { waitOf } from './waits';

const SIGKILL = 9;
const LONG_CLOSING_MS = 5000;

/** Without cgroups, Slurm kills such a job outright, and tells only the output that Tether does not get. */
async function killsForMemory(host: Host): Promise<boolean> {
  const { stdout } = await host.run(['scontrol', 'show', 'config']);
  return /OverMemoryKill|^MemLimitEnforce *= *yes/im.test(stdout);
}

const wasKilled = ({ state, signal }: Row) => state === 'FAILED' && signal === SIGKILL;

function wordsFor({ id, state, reason, status, signal }: Row): string {
  const details = [
    reason && reason !== 'None' && reason,
    signal ? `signal ${signal}` : state === 'FAILED' && `exit status ${status}`
  ].filter(Boolean);
  return `Slurm: job ${id} is ${state}${details.length ? ` (${details.join(', ')})` : ''}`;
}

function endingOf(row: Row, isMemoryEnforced: boolean): Failure | undefined {
  const { state, reason, isPreempted } = row;
  const evidence = wordsFor(row);
  if (isPreempted && state !== 'PREEMPTED') {
    return { ...PREEMPTED, evidence: `${evidence}, and has a PreemptTime` };
  }
  if (wasKilled(row) && isMemoryEnforced) {
    return { ...ENDINGS.OUT_OF_MEMORY!, evidence: `${evidence}, and this site has OverMemoryKill` };
  }
  // A job that is closing shows why only by its reason.
  const closing = { TimeLimit: 'TIMEOUT', NodeDown: 'NODE_FAIL', OutOfMemory: 'OUT_OF_MEMORY' }[
    reason
  ];
  const ending = ENDINGS[state === 'COMPLETING' ? (closing ?? row.accountedState ?? '') : state];
  return ending && { ...ending, evidence };
}

/** An epilog can keep a job closing for minutes, and only the accounts then say that it was cancelled. */
async function explainLongClosings(host: Host, rows: Row[]): Promise<void> {
  const unexplained = rows.filter(
    row =>
      row.state === 'COMPLETING' &&
      Date.now() - Number(row.end) * 1000 > LONG_CLOSING_MS &&
      !endingOf(row, false)
  );
  const ids = unexplained.map(({ id }) => id);
  const accounted = ids.length ? await accountedRows(host, ids) : [];
  for (const row of unexplained) {
    row.accountedState = accounted.find(({ id }) => id === row.id)?.state;
  }
}

function statusOf(row: Row, isMemoryEnforced: boolean, wait?: Wait): JobStatus {
  const { id, state, end = '', status, signal } = row;
  if (wait) {
    return { id, state: 'pending', wait, isUnexamined: /^(None)?$/.test(wait.code) };
  }
  if (state === 'SUSPENDED' || state === 'STOPPED') {
    return { id, state: 'running', suspended: true };
  }
  const ending = endingOf(row, isMemoryEnforced);
  if (state in ENDINGS) {
    return {
      id,
      state: 'ended',
      ending,
      exit: { status: status || -signal, words: wordsFor(row) }
    };
  }
  if (state === 'COMPLETING') {
    return { id, state: 'running', closing: true, ending };
  }
  // A job in a state that is new to us still holds its nodes.
  return {
    id,
    state: 'running',
    ending,
    endsAt: /^\d+$/.test(end) ? Number(end) * 1000 : undefined
  };
}

/** The jobs that squeue should have listed for a submission, and has not. */
function missingFrom(listed: Row[], { name, ids, unended }: JobHandle): string[] {
  const isListed = listed.some(row => row.name === name || ids.includes(row.id));
  const listedIds = new Set(listed.map(({ id }) => id));
  return (isListed || unended.length ? unended : ids).filter(id => !listedIds.has(id));
}

/**
 * Lists the jobs of each submission. squeue has been seen to succeed with an empty or cut list, so
 * scontrol and sacct are asked about any job that it lacks.
 */
export async function query(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>> {
  const listed = await listedRows(host);
  const missing = new Set(handles.flatMap(handle => missingFrom(listed, handle)));
  for (const jobId of new Set([...missing].map(id => id.split('_')[0]))) {
    listed.push(...(await shownRows(host, jobId)).filter(({ id }) => missing.delete(id)));
  }
  const forgotten = handles.flatMap(({ unended }) => unended.filter(id => missing.has(id)));
  const accounted = forgotten.length ? await accountedRows(host, forgotten) : [];
  const rows = handles.map(({ name, ids, unended }) => [
    ...listed.filter(row => row.name === name || ids.includes(row.id)),
    ...accounted.filter(({ id }) => unended.includes(id))
  ]);
  await explainLongClosings(host, rows.flat());
  const isMemoryEnforced = rows.flat().some(wasKilled) && (await killsForMemory(host));
  const isAlone = listed.every(({ state }) => state === 'PENDING' || state in ENDINGS);
  const waits = new Map<Row, Wait>();
  for (const row of rows.flat().filter(({ state }) => /^(PENDING|CONFIGURING)$/.test(state))) {
    waits.set(row, await waitOf(host, row, isAlone));
  }
  const isUntold = (id: string) => missing.has(id) && !accounted.some(row => row.id === id);
  return new Map(
    handles.map(({ name, unended }, index) => [
      name,
      [
        ...rows[index].map(row => ({
          ...statusOf(row, isMemoryEnforced, waits.get(row)),
          renamed: row.name !== name
        })),
        ...unended.filter(isUntold).map((id): JobStatus => ({ id, state: 'ended' }))
      ]
    ])
  );
}
