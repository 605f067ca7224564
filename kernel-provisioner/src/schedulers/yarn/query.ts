import { setTimeout as delay } from 'node:timers/promises';
import { explainOutput } from '../../diagnosis/output';
import { statedFailure } from '../../diagnosis/stated';
import type { Failure } from '../../model/failure';
import type { Host } from '../../model/host';
import type { JobHandle, JobStatus } from '../../model/scheduler';
import { callBridge, parseForm, type Row } from './bridge';
import { hadoopConfigOf } from './hadoop-config';
import { fetchLog } from './logs';
import { explainContainer, explainWait, quoteDiagnostics } from './reasons';

/** The application is still ACCEPTED while its container fetches files and starts. */
const HAS_CONTAINER = /assigned a container for AM|AM container is launched/;
const LAUNCHING = {
  code: 'Launching',
  text: "The node is fetching the job's files, and starting it.",
  blocked: false
};
const NO_ROOM = { code: 'Resources', text: 'Waiting for room for more workers.', blocked: false };

/** The job id that Tether gives one container of a submission of workers. */
export const containerId = (name: string, index: number) => `${name}.${index}`;

/** Whether an application has ended. */
export const hasEnded = ({ state = '' }: Row) => ['FINISHED', 'FAILED', 'KILLED'].includes(state);

/**
 * Finds the submissions' applications, by tag. Anyone can see a tag and use it, so the owner must
 * match too.
 */
export async function findApplications(
  host: Host,
  handles: Pick<JobHandle, 'tag' | 'ids'>[]
): Promise<Map<string, Row>> {
  const { user } = await hadoopConfigOf(host);
  const ids = handles.flatMap(handle => handle.ids);
  const rows = await callBridge(host, 'applications', {
    tags: [...new Set(handles.map(({ tag }) => tag))].join()
  });
  const own = rows.filter(row => row.user === user || ids.includes(row.id ?? ''));
  return new Map(own.flatMap(row => (row.tags ?? '').split(',').map(tag => [tag, row])));
}

async function endingOf(
  host: Host,
  { id = '', outcome, diagnostics = '' }: Row,
  cached?: string
): Promise<Failure | undefined> {
  if (outcome === 'KILLED') {
    const evidence = diagnostics.trim();
    return /exceeded the lifetime/.test(evidence)
      ? {
          cause: 'time-limit',
          message:
            "The application reached its queue's time limit. Choose a queue that allows longer.",
          evidence
        }
      : {
          cause: 'cancelled',
          message: 'The application was killed from outside Tether.',
          evidence
        };
  }
  if (outcome === 'SUCCEEDED') {
    return undefined;
  }
  const status = /exitCode: (-?\d+)/.exec(diagnostics)?.[1];
  // Spark's diagnostics say only that the script failed. What it printed is in the container's log.
  const printed = () =>
    fetchLog(host, { job: id }, 'stdout', 0).then(
      ({ bytes }) => statedFailure(bytes.toString()) && explainOutput(bytes.toString(), ''),
      () => undefined
    );
  return (
    explainContainer({ status: Number(status), diagnostics, cached }) ??
    (await printed()) ??
    quoteDiagnostics(diagnostics)
  );
}

/** An application has ended only once its staging folder has gone. */
async function applicationStatus(
  host: Host,
  tag: string,
  row: Row,
  cached?: string
): Promise<JobStatus> {
  const { id = '', state, diagnostics = '' } = row;
  if (hasEnded(row)) {
    const ending = await endingOf(host, row, cached);
    return callBridge(host, 'delete', { path: (await hadoopConfigOf(host)).staging(tag) }).then(
      () => ({ id, state: 'ended', ending, diagnostics }),
      () => ({ id, state: 'running', closing: true, ending, diagnostics })
    );
  }
  if (state === 'RUNNING') {
    return { id, state: 'running' };
  }
  return HAS_CONTAINER.test(diagnostics)
    ? { id, state: 'running', wait: LAUNCHING }
    : { id, state: 'pending', wait: explainWait(diagnostics) };
}

function containerStatus(
  { name = '', index, state, container, node, exit, diagnostics = '' }: Row,
  cached?: string
): JobStatus {
  const known = {
    id: containerId(name, Number(index)),
    container: container && node ? { id: container, node } : undefined
  };
  if (state !== 'ended') {
    return state === 'running'
      ? { ...known, state }
      : { ...known, state: 'pending', wait: NO_ROOM };
  }
  const ending =
    explainContainer({ status: Number(exit), diagnostics, cached }) ??
    quoteDiagnostics(diagnostics);
  return { ...known, state, ending: exit === '0' ? undefined : ending };
}

/** The master rewrites its report in place, so one without its last line is read again. */
async function readContainers(host: Host, tag: string): Promise<Row[]> {
  const path = `${(await hadoopConfigOf(host)).staging(tag)}/containers`;
  for (let tries = 0; tries < 10; tries++) {
    const lines = ((await callBridge(host, 'read', { path }))[0]?.text ?? 'end').split('\n');
    if (lines.pop() === 'end') {
      return lines.map(parseForm);
    }
    await delay(200);
  }
  throw new Error(`${path} is not complete.`);
}

/** Undefined where the file system does not answer, which must not hold up other jobs. */
async function jobsOf(
  host: Host,
  { name, tag, shipment }: JobHandle,
  application?: Row
): Promise<JobStatus[] | undefined> {
  if (!application) {
    return [];
  }
  const cached = shipment ? `${(await hadoopConfigOf(host)).cache}/${shipment.digest}` : undefined;
  if (name === tag) {
    return [await applicationStatus(host, tag, application, cached)];
  }
  if (hasEnded(application)) {
    // An order that was written as the application ended has made the folder again.
    await callBridge(host, 'delete', { path: (await hadoopConfigOf(host)).staging(tag) }).catch(
      () => undefined
    );
    return [{ id: containerId(name, 0), state: 'ended' }];
  }
  const rows = await readContainers(host, tag).catch(() => undefined);
  return rows?.filter(row => row.name === name).map(row => containerStatus(row, cached));
}

/** Reports the kernel's application and the workers' containers as jobs. */
export async function query(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>> {
  const applications = await findApplications(host, handles);
  const found = new Map<string, JobStatus[]>();
  await Promise.all(
    handles.map(async handle => {
      const jobs = await jobsOf(host, handle, applications.get(handle.tag));
      if (jobs) {
        found.set(handle.name, jobs);
      }
    })
  );
  return found;
}
