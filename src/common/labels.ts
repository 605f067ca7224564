/** States, times and sizes in the user's language. */
import type { TranslationBundle } from '@jupyterlab/translation';
import type {
  AllocationView,
  Cause,
  KernelState,
  KernelSummary,
  Progress,
  WorkerState,
  WorkerView
} from '../../protocol/views';

/** The word for a kernel's or a worker's state. */
export function stateLabel(trans: TranslationBundle, state: KernelState | WorkerState): string {
  return {
    queued: trans.__('Queued'),
    pending: trans.__('Pending'),
    starting: trans.__('Starting'),
    running: trans.__('Running'),
    reconnecting: trans.__('Reconnecting'),
    stopping: trans.__('Stopping'),
    ended: trans.__('Ended')
  }[state];
}

/** The word for why a worker ended. */
export function endLabel(trans: TranslationBundle, cause: Cause): string {
  const labels: Partial<Record<Cause, string>> = {
    released: trans.__('Ended'),
    preempted: trans.__('Preempted'),
    'out-of-memory': trans.__('Out of memory'),
    'time-limit': trans.__('Out of time'),
    'node-failure': trans.__('Node failed'),
    cancelled: trans.__('Cancelled'),
    lost: trans.__('Lost')
  };
  return labels[cause] ?? trans.__('Failed');
}

/** The name under which a log is offered. */
export function sourceLabel(trans: TranslationBundle, source: string): string {
  const labels = new Map([
    ['job', trans.__('Job')],
    ['kernel', trans.__('Kernel')],
    ['engine', trans.__('Engine')]
  ]);
  return labels.get(source) ?? source;
}

/** A length of time, in its two largest units. */
export function duration(trans: TranslationBundle, milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) {
    const days = Math.floor(hours / 24);
    return hours % 24 ? trans.__('%1 d %2 h', days, hours % 24) : trans.__('%1 d', days);
  }
  if (hours) {
    return minutes % 60 ? trans.__('%1 h %2 min', hours, minutes % 60) : trans.__('%1 h', hours);
  }
  return minutes ? trans.__('%1 min', minutes) : trans.__('%1 s', seconds);
}

/** An amount of memory, in MiB or GiB. */
export function memory(trans: TranslationBundle, mebibytes: number): string {
  return mebibytes < 1024
    ? trans.__('%1 MiB', mebibytes)
    : // Rounded down, so that a size which is read here can be asked for.
      trans.__('%1 GiB', (Math.floor((10 * mebibytes) / 1024) / 10).toFixed(1));
}

/** The workers that run, of those wanted, as in "2/3 workers". */
export function workerCount(
  trans: TranslationBundle,
  { workersRunning, workersWanted }: KernelSummary
): string {
  return trans._n('%2/%1 worker', '%2/%1 workers', workersWanted, workersRunning);
}

/** An allocation's name in a list, as in "Job 12". */
export function allocationName(trans: TranslationBundle, { job }: AllocationView): string {
  return job === null ? trans.__('New job') : trans.__('Job %1', job);
}

/** Its size, and its time left or else its state. */
export function allocationFacts(
  trans: TranslationBundle,
  allocation: AllocationView,
  now: number
): string[] {
  const { nodes, cores, gpus, endsAt, state } = allocation;
  return [
    nodes > 1 && trans.__('%1 nodes', nodes),
    cores && trans._n('%1 core', '%1 cores', cores),
    allocation.memory && memory(trans, allocation.memory),
    gpus && trans._n('%1 GPU', '%1 GPUs', gpus),
    state === 'queued' && trans.__('queued'),
    endsAt !== null && trans.__('%1 left', duration(trans, endsAt - now))
  ].filter((fact): fact is string => Boolean(fact));
}

/** One line for the launcher and the kernel picker. */
export function allocationLabel(
  trans: TranslationBundle,
  allocation: AllocationView,
  now: number
): string {
  const facts = allocationFacts(trans, allocation, now).join(', ');
  return `${allocationName(trans, allocation)}: ${allocation.displayName}${facts && ` (${facts})`}`;
}

/** What Tether is doing before it can submit, with a percentage where that is known. */
export function progressLabel(trans: TranslationBundle, { text, share }: Progress): string {
  return share === null
    ? trans.__('%1…', text)
    : trans.__('%1: %2%', text, Math.floor(share * 100));
}

/** One line for the status bar. */
export function summary(trans: TranslationBundle, kernel: KernelSummary): string {
  const state = stateLabel(trans, kernel.state);
  if (kernel.progress) {
    return progressLabel(trans, kernel.progress);
  }
  if (kernel.state === 'queued' && kernel.wait) {
    return trans.__('%1: %2', state, kernel.wait.text);
  }
  if (kernel.state === 'running' && kernel.scaling?.isResting && !kernel.workersWanted) {
    return trans.__('Idle workers released');
  }
  if (kernel.state === 'running' && (kernel.workersWanted || kernel.hasHadWorkers)) {
    return workerCount(trans, kernel);
  }
  return kernel.state === 'running' && kernel.host ? trans.__('On %1', kernel.host) : state;
}

/** Whether this cause is shown as an error. A preemption is only the price of a cheap queue. */
export function isFailure(cause: Cause): boolean {
  return cause !== 'released' && cause !== 'preempted';
}

/** The colour of the dot beside a kernel or a worker. */
export function toneOf({
  state,
  cause,
  wait
}: Pick<KernelSummary, 'cause'> &
  Partial<Pick<KernelSummary, 'wait'>> & { state: KernelState | WorkerState }):
  'good' | 'waiting' | 'bad' | 'over' {
  if (wait?.blocked || (cause && isFailure(cause))) {
    return 'bad';
  }
  return state === 'running'
    ? 'good'
    : state === 'ended' || state === 'stopping'
      ? 'over'
      : 'waiting';
}

/** A file's size in bytes, in the unit that suits it. */
export function fileSize(trans: TranslationBundle, bytes: number): string {
  return bytes < 2 ** 20
    ? trans.__('%1 KiB', Math.ceil(bytes / 1024))
    : memory(trans, Math.round(bytes / 2 ** 20));
}

/** The word for a worker's state, or for why it has gone. */
export function workerStateLabel(
  trans: TranslationBundle,
  { diagnosis, isLeaving, state, upAt }: WorkerView
): string {
  if (diagnosis) {
    return endLabel(trans, diagnosis.cause);
  }
  // One that has been up is not waiting in a queue. Tether has lost touch with it, or it starts again.
  if (state === 'pending' && upAt !== null) {
    return stateLabel(trans, 'reconnecting');
  }
  return isLeaving ? trans.__('Leaving') : stateLabel(trans, state);
}
