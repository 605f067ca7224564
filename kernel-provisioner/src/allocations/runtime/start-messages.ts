/** The messages that tell an agent to start the engine's processes. */
import type { ServiceMessage } from '../../../../protocol/link';
import type { EngineContext, Slot } from '../../model/engine';
import { engineOf } from '../../plugins';
import { AGENT_MEMORY } from '../../sizing/layout';
import { footprintOf } from '../../sizing/request';
import { logOf, serviceNames } from '../state/processes';
import { headKey, reportsOf, type AllocationRecord, type Worker } from '../state/record';
import { activeWorkers } from '../state/scaling';
import { isInMainJob } from '../state/workers';
import type { Secrets } from '../store/folder';

/** The message that begins a worker's imports, ahead of its start. */
export function prepareMessage({ profile }: AllocationRecord, name: string): ServiceMessage {
  return { type: 'prepare', name, role: engineOf(profile).cluster!.headStart!.worker };
}

function slotOf(record: AllocationRecord, worker: Worker): Slot {
  const { agent, cores, gpus } = worker;
  const own = footprintOf(record.profile, worker);
  const node = isInMainJob(record, worker) && record.agents[agent]?.facts.memory;
  if (!node) {
    return { cores, gpus, memory: own, besideKernel: 0 };
  }
  const sharers = activeWorkers(record).filter(other => other.agent === agent).length || 1;
  const isHead = agent === headKey(record);
  const share = Math.floor((node - (isHead ? 0 : AGENT_MEMORY)) / sharers);
  return { cores, gpus, memory: Math.max(own, share), besideKernel: isHead ? sharers : 0 };
}

function roomOf(record: AllocationRecord): EngineContext['room'] {
  const workers = activeWorkers(record).map(worker => slotOf(record, worker));
  const { workerSize, profile, agents } = record;
  const next = workerSize && {
    ...workerSize,
    memory: footprintOf(profile, workerSize),
    besideKernel: 0
  };
  const slots = workers.length || !next ? workers : [next];
  const kinds = new Map(slots.map(slot => [JSON.stringify(slot), slot]));
  return { head: agents[headKey(record)].facts.memory, slots: [...kinds.values()] };
}

/** What the engine is given, to say how one of its processes is to start. */
export function engineContext(record: AllocationRecord, secrets: Secrets): EngineContext {
  const { profile, workerSize, baseUrl = '/' } = record;
  return {
    profile,
    workerSize,
    pagesUrl: `${baseUrl}tether/pages/${record.id}/`,
    // It costs a pass over all workers, and only a kernel's start needs it.
    get room() {
      return roomOf(record);
    },
    secrets: secrets.engine,
    reports: reportsOf(record, serviceNames(record))
  };
}

/** The message that starts one of the engine's services or workers. */
export function startMessage(
  record: AllocationRecord,
  secrets: Secrets,
  name: string
): ServiceMessage {
  const cluster = engineOf(record.profile).cluster!;
  const context = engineContext(record, secrets);
  const worker = record.workers.find(({ id }) => id === name);
  const program = worker
    ? cluster.worker(context, worker, slotOf(record, worker))
    : cluster.services[name](context);
  const { run } = record.processes[name];
  return { type: 'start', name, run, log: logOf(record, name), ...program };
}
