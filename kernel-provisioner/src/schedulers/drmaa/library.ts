/** Calls libdrmaa through `login/drmaa_call.py`. */
import { FIND_PYTHON, loginPrograms } from '../../hosts/python-sources';
import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';

export type Order =
  | { task: 'describe' }
  | { task: 'submit'; attributes: Record<string, string>; arguments: string[]; copies: number }
  | { task: 'status' | 'terminate'; ids: string[] };

interface Answer {
  system?: string;
  ids?: string[];
  states?: Record<string, number>;
  preload?: string;
  error?: string;
  /** DRMAA's number for the error. 0 if it came before the task, and null if a job may have been made. */
  code?: number | null;
}

const preloads = new WeakMap<Host, string>();
const systems = new WeakMap<Host, string>();

export async function callLibrary(host: Host, order: Order): Promise<Answer> {
  const preload = preloads.get(host);
  // A core file could be large, and would be left in the user's home.
  const start = `ulimit -c 0; "${FIND_PYTHON}" -IS -c "$0"; exit`;
  const { code, stdout, stderr } = await host.run(
    ['sh', '-c', start, loginPrograms['drmaa_call.py']],
    {
      input: JSON.stringify(order),
      env: preload ? { LD_PRELOAD: preload } : {}
    }
  );
  const line = /^tether-drmaa (.*)$/m.exec(stdout)?.[1];
  const error = `The DRMAA library crashed, or gave no answer. ${stderr.slice(-500)}`.trim();
  const mayHaveActed = code === null || /^tether-submitting$/m.test(stdout);
  const answer = line ? (JSON.parse(line) as Answer) : { error, code: mayHaveActed ? null : 0 };
  if (answer.preload && !preload) {
    preloads.set(host, answer.preload);
    return callLibrary(host, order);
  }
  return answer.preload ? { error: `${answer.preload} cannot be loaded.`, code: 0 } : answer;
}

export async function ask(host: Host, order: Order): Promise<Answer> {
  const answer = await callLibrary(host, order);
  if (answer.error !== undefined) {
    const message =
      "The DRMAA library does not work. Load the scheduler's settings before you start Jupyter.";
    throw new FailureError('scheduler-unreachable', message, answer.error);
  }
  return answer;
}

/** The scheduler behind the library, in its own words. */
export async function systemOf(host: Host): Promise<string> {
  const system = systems.get(host) ?? (await ask(host, { task: 'describe' })).system!;
  systems.set(host, system);
  return system;
}

export async function isGridEngine(host: Host): Promise<boolean> {
  return /\b([SUOA]?GE|OGS|OCS|GCS)\b|Grid ?Engine|Cluster Scheduler/i.test(await systemOf(host));
}
