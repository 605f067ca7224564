/** Calls libdrmaa through `login/drmaa_call.py`. */
import { FIND_PYTHON, loginPrograms } from '../../hosts/python-sources';
import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';

/** A request to the DRMAA library. */
export type LibraryRequest =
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

/** Makes one request of the library, in a process of its own. An error comes back in the answer. */
export async function callLibrary(host: Host, order: LibraryRequest): Promise<Answer> {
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

/** Makes one request of the library, and throws a `FailureError` if it fails. */
export async function callOrThrow(host: Host, order: LibraryRequest): Promise<Answer> {
  const answer = await callLibrary(host, order);
  if (answer.error !== undefined) {
    const message =
      "The DRMAA library does not work. Load the scheduler's settings before you start Jupyter.";
    throw new FailureError('scheduler-unreachable', message, answer.error);
  }
  return answer;
}

/** The name that the library gives for the scheduler behind it. */
export async function systemOf(host: Host): Promise<string> {
  const system = systems.get(host) ?? (await callOrThrow(host, { task: 'describe' })).system!;
  systems.set(host, system);
  return system;
}

/** Whether the scheduler behind the library is Grid Engine or one of its forks. */
export async function isGridEngine(host: Host): Promise<boolean> {
  return /\b([SUOA]?GE|OGS|OCS|GCS)\b|Grid ?Engine|Cluster Scheduler/i.test(await systemOf(host));
}
