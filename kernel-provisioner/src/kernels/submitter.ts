/** Carries out one submission: the checks, the environment, the script, and the scheduler's call. */
import os from 'node:os';
import path from 'node:path';
import { expectedWorkerJob, workerProfile } from '../engines/request';
import type { Environment, Host } from '../hosts/host';
import { agentFiles } from '../job/agent-files';
import { nodeScript, type Credentials, type Limits } from '../job/node-script';
import { schedulerOf } from '../pairings';
import type { JobHandle, SubmitOutcome } from '../schedulers/scheduler';
import { prepareShipment } from '../shipping';
import type { ArchiveCache } from '../shipping/cache';
import type { Preparation, Shipment } from '../shipping/shipment';
import { detachedTimeout, holdOf } from './detached';
import { endsAt } from './jobs';
import type { KernelRecord } from './record';

export interface Errand {
  host: Host;
  handle: JobHandle;
  credentials: Credentials;
  output: string;
  callerEnvironment: Environment;
  cache: ArchiveCache;
  preparation: Preparation;
  onShipment(shipment: Shipment): void;
}

/** The cluster's home may have a folder like the notebook's. */
function underHome(folder: string): string {
  const relative = path.relative(os.homedir(), folder);
  return `~/${relative.split(path.sep)[0] === '..' ? '' : relative}`;
}

/** Throws only if no job can have come of it. */
export async function submitJob(record: KernelRecord, errand: Errand): Promise<SubmitOutcome> {
  const { host, handle, credentials, output, callerEnvironment, cache, preparation } = errand;
  const { jupyterPython } = record;
  const cwd = record.profile.ssh ? underHome(record.cwd) : record.cwd;
  const left = Math.ceil(((endsAt(record) ?? Infinity) - Date.now()) / 1000);
  const profile = handle.name === record.tag ? record.profile : workerProfile(record.profile, left);
  const scheduler = schedulerOf(profile);
  const { size } = record.submissions.find(({ name }) => name === handle.name)!;
  let { shipment } = record;
  if (handle.name === record.tag) {
    if (scheduler.preflight) {
      preparation.progress('Contacting the cluster');
      await scheduler.preflight(host, size, expectedWorkerJob(profile));
    }
    shipment = await prepareShipment(record, { host, cache, preparation });
    if (shipment) {
      errand.onShipment(shipment);
    }
  }
  preparation.signal.throwIfAborted();
  const parts = { profile, cwd, jupyterPython, shipment };
  const limits: Limits = {
    detachedTimeout: detachedTimeout(record),
    hold: handle.name === record.tag ? holdOf(record) : null,
    serviceMaySleep: profile.ssh !== undefined,
    dial:
      scheduler.containers || scheduler.reach === 'loopback'
        ? 'nodes'
        : (profile.network?.dial ?? 'auto'),
    walltime: scheduler.enforcesWalltime ? null : (profile.walltime ?? null)
  };
  return scheduler.submit(host, {
    ...handle,
    ...parts,
    ...{ size, output, callerEnvironment, cache, preparation },
    nodeScript: nodeScript({ ...parts, credentials, limits, agentFiles })
  });
}
