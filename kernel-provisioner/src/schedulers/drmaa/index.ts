import type { Host } from '../../model/host';
import type { KeyProblem, Profile } from '../../model/profile';
import type { JobHandle, JobStatus, Scheduler } from '../../model/scheduler';
import { BATCH_DEFAULTS, checkReserved, outputOf, variablesWith, WHY_RESERVED } from '../common';
import { listJobs, listQueues } from './grid-engine';
import { callOrThrow, isGridEngine, systemOf } from './library';
import { directives } from './read-directives';
import { specification, submit } from './submit';

const RESERVED: [RegExp, string][] = [
  [/^(-N|--job-name)\b/, WHY_RESERVED.name],
  [/^-[oe]\b/, WHY_RESERVED.output],
  [/^-(t|sync|now|b|shell)\b/, WHY_RESERVED.unfit]
];

function check(profile: Profile): KeyProblem | undefined {
  if ((profile.nodes ?? 1) > 1) {
    const message = 'A DRMAA job has one node. Remove this line, and set "workers.count".';
    return { key: 'nodes', message };
  }
  const names = {
    queue: profile.queue,
    account: profile.account,
    'workers.queue': profile.workers?.queue
  };
  // DRMAA takes all options as one line.
  const [key] = Object.entries(names).find(([, name]) => /^-|[\s'"]/.test(name ?? '')) ?? [];
  return key
    ? { key, message: 'Write one name, with no space or quote in it.' }
    : checkReserved(profile, RESERVED, '-name value');
}

function idsOf({ ids, unended, reported = [] }: JobHandle): string[] {
  return [...new Set([...ids, ...unended, ...reported])].filter(Boolean);
}

/** DRMAA's states are 0x1N while queued, 0x20 when running, 0x2N when suspended, and more when over. */
function statusOf(id: string, state: number): JobStatus {
  if (state < 0 || state >= 0x30) {
    return { id, state: 'ended' };
  }
  const text = state > 0x10 ? 'The job is held.' : 'Waiting for its turn.';
  return state < 0x20
    ? {
        id,
        state: 'pending',
        wait: { code: state > 0x10 ? 'held' : 'queued', text, blocked: false }
      }
    : { id, state: 'running', suspended: state > 0x20 };
}

/** DRMAA cannot list jobs. One whose id was lost is not known until its agent names it. */
async function askByIds(host: Host, handles: JobHandle[]): Promise<Map<string, JobStatus[]>> {
  const { states = {} } = await callOrThrow(host, { task: 'status', ids: handles.flatMap(idsOf) });
  const jobsOf = (handle: JobHandle) =>
    handle.isUnwanted || idsOf(handle).some(id => states[id] >= 0)
      ? idsOf(handle).map(id => statusOf(id, states[id]))
      : [];
  return new Map(
    handles
      .filter(handle => idsOf(handle).length || handle.isUnwanted)
      .map(handle => [handle.name, jobsOf(handle)])
  );
}

/** Runs jobs through a site's DRMAA library, with extra support for Grid Engine. */
export const drmaa: Scheduler = {
  ...BATCH_DEFAULTS,
  label: 'Grid Engine or DRMAA',
  shortLabel: 'DRMAA',
  submitFolderVariable: 'SGE_O_WORKDIR',
  queuesCommand: 'qstat -g c',
  choosesQueue: true,
  detectCommand: 'command -v qconf || test -n "$DRMAA_LIBRARY_PATH"',
  firstCopy: 1,
  // Grid Engine is given the limit too, but does not say how much is left.
  enforcesWalltime: false,
  variables: variablesWith(
    'DRMAA_LIBRARY_PATH',
    'SGE_(ROOT|CELL|\\w+_PORT)',
    'SLURM_CONF',
    'PBS_DEFAULT'
  ),
  check,
  directives,
  submit,

  query: async (host, handles) => ((await isGridEngine(host)) ? listJobs : askByIds)(host, handles),

  listQueues: async host =>
    (await isGridEngine(host)) ? listQueues(host) : { queues: [], accounts: [], free: {} },

  preview: async (host, profile, size) =>
    (await specification(host, profile, size)).map(option => `#$ ${option}`),

  async identify(host) {
    const cell = 'cat "${SGE_ROOT:-/var/lib/gridengine}/${SGE_CELL:-default}/common/act_qmaster"';
    const place = await outputOf(host, ['sh', '-c', `${cell} 2>/dev/null || uname -n`]);
    return `${await systemOf(host)} ${place}`;
  },

  async cancel(host, handle, ids = idsOf(handle)) {
    if (ids.length) {
      await callOrThrow(host, { task: 'terminate', ids });
    }
  }
};
