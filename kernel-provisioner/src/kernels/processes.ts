/** The part of the state function that deals with the engine's processes and the kernel's. */
import { explainDeath } from '../diagnosis/deaths';
import type { Verdict } from '../diagnosis/verdict';
import type { ProcessExit, SignalName } from '../../../protocol/link';
import { engineOf } from '../pairings';
import { verdictOfOutput } from './endings';
import type { KernelEvent, Turn } from './events';
import { headKey, KERNEL, reportsOf, type KernelRecord, type Process, type Worker } from './record';
import { isInMainJob, workerStatus } from './workers';

/** The first cell waits this long for the workers of the kernel's own job. */
export const WORKERS_MS = 60_000;
/** From the job's start to a ready kernel. Time in the queue does not count. */
export const START_MS = 15 * 60_000;

/** An agent tells of a kill for memory just before it tells of the death. */
const MEMORY_KILL_MS = 10_000;

export function serviceNames({ profile }: KernelRecord): string[] {
  return Object.keys(engineOf(profile).cluster?.services ?? {});
}

export function logOf(record: KernelRecord, name: string): string {
  return serviceNames(record).includes(name) ? 'engine' : name;
}

/** A restart brings back what has died of the engine, or all of it where that holds the last kernel's code. */
export function forgetEnded(turn: Turn): void {
  const { record } = turn;
  const isStale = record.hasOpened && engineOf(record.profile).cluster?.restartsWithKernel;
  const isEngineOver = isStale || serviceNames(record).some(name => record.processes[name]?.exit);
  // Workers go first, or they would complain of their scheduler's end.
  for (const [name, { agent, exit }] of Object.entries(record.processes).reverse()) {
    if (isEngineOver && name !== KERNEL && !exit) {
      turn.act({ type: 'signal', name, signal: 'SIGKILL', agent });
    }
    if (isEngineOver || name === KERNEL || exit) {
      delete record.processes[name];
    }
  }
  record.open = false;
  record.notice = null;
}

/** A kernel that is not ready has no cell to interrupt, and nothing to save. */
export function signalKernel(turn: Turn, signal: SignalName): void {
  const { record } = turn;
  const kernel = record.processes[KERNEL];
  if (kernel?.exit || (signal === 'SIGINT' && !record.open)) {
    return;
  }
  const kills = signal === 'SIGKILL' || !record.open;
  if (kernel) {
    turn.act({
      type: 'signal',
      name: KERNEL,
      signal: kills ? 'SIGKILL' : signal,
      agent: kernel.agent
    });
    kernel.isStopping ||= signal === 'SIGTERM';
  }
  if (kills) {
    const run = kernel?.run ?? ++record.lastRun;
    record.processes[KERNEL] = {
      agent: headKey(record),
      run,
      report: null,
      readyAt: null,
      exit: { code: -9 }
    };
    record.open = false;
  }
}

export function isAfterMemoryKill({ record, now }: Turn, { agent }: Process): boolean {
  return now - (record.agents[agent]?.memoryKillAt ?? -Infinity) < MEMORY_KILL_MS;
}

function explainExit(turn: Turn, name: string, process: Process, exit: ProcessExit): Verdict {
  const { record } = turn;
  const isService = serviceNames(record).includes(name);
  if (exit.code === 0 && process.report && name !== KERNEL && !isService) {
    return { cause: 'released', message: `${name} was closed.` };
  }
  return explainDeath({
    ...exit,
    who:
      name === KERNEL
        ? 'The kernel'
        : isService
          ? `${engineOf(record.profile).label}'s ${name}`
          : name,
    source: logOf(record, name),
    wasReady: process.report !== null,
    isAfterMemoryKill: isAfterMemoryKill(turn, process)
  });
}

export function takeProcess(
  turn: Turn,
  { name, run, report, exit }: Extract<KernelEvent, { type: 'process' }>
): void {
  const { record, now } = turn;
  const process = record.processes[name];
  if (process?.run !== run || process.exit || record.ending) {
    return;
  }
  Object.assign(process, { report, readyAt: process.readyAt ?? (report && now) });
  if (!exit) {
    return;
  }
  const verdict = explainExit(turn, name, process, exit);
  process.exit = { code: exit.code, verdict };
  const isService = serviceNames(record).includes(name);
  if ((name === KERNEL && !report) || (isService && !record.open)) {
    turn.end(verdict);
  } else if (name === KERNEL) {
    record.open = false;
    if (exit.code !== 0 && !process.isStopping) {
      turn.note(turn.suffer({ ...verdict, subject: 'kernel' }));
    }
  } else if (isService) {
    const words = turn.suffer({ ...verdict, subject: 'engine' });
    turn.warn(`${words}\nRestart the kernel to start it again.`);
  }
}

/** An agent with a new session may have missed a start. It ignores one that it has had. */
export function repeatStarts(turn: Turn, agent: string): void {
  for (const [name, process] of Object.entries(turn.record.processes)) {
    if (process.agent === agent && !process.report && !process.exit) {
      turn.act({ type: 'start', name });
    }
  }
}

export function startWhatCanStart(turn: Turn): void {
  const { record } = turn;
  const reports = reportsOf(record);
  const services = serviceNames(record);
  const start = (name: string, agent: string, needs: string[]) => {
    if (
      !record.processes[name] &&
      record.agents[agent]?.link === 'up' &&
      needs.every(need => need in reports)
    ) {
      record.processes[name] = {
        agent,
        run: ++record.lastRun,
        report: null,
        readyAt: null,
        exit: null
      };
      turn.act({ type: 'start', name });
    }
  };
  if (!record.laidOut) {
    return;
  }
  const wasBegun = services[0] in record.processes;
  const workers = record.workers.filter(({ leave }) => !leave);
  services.forEach((name, index) => start(name, headKey(record), services.slice(0, index)));
  workers.forEach(({ id, agent }) => start(id, agent, services.slice(0, 1)));
  start(KERNEL, headKey(record), services);
  if (!wasBegun && services[0] in record.processes && engineOf(record.profile).cluster?.headStart) {
    for (const { id, agent } of [...workers, { id: KERNEL, agent: headKey(record) }]) {
      turn.act({ type: 'prepare', name: id, agent });
    }
  }
}

export function openWhenReady(turn: Turn): void {
  const { record, now } = turn;
  const { readyAt = null, exit } = record.processes[KERNEL] ?? {};
  if (!record.hasOpened && now - Math.max(record.startedAt ?? now, record.resumedAt) >= START_MS) {
    const message = `The kernel was not ready ${START_MS / 60_000} minutes after its job started.`;
    turn.end(verdictOfOutput(record, message) ?? { cause: 'unknown', message });
    return;
  }
  if (record.open || readyAt === null || exit) {
    return;
  }
  const reports = reportsOf(record);
  // After a restart, those are waited for that have been started again and can be reached.
  const isAwaited = (worker: Worker) =>
    record.hasOpened
      ? record.agents[worker.agent]?.link === 'up' && !(worker.id in reports)
      : isInMainJob(record, worker);
  const late = record.workers.filter(
    worker => isAwaited(worker) && workerStatus(record, worker, reports).state === 'pending'
  );
  if (!late.length || now - readyAt >= WORKERS_MS) {
    turn.note('The kernel is ready.');
    record.open = record.hasOpened = true;
    // Whatever the job has complained of so far, it has got over.
    record.output.finding = null;
  }
}
