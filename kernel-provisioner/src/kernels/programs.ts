import type { EngineContext, Slot } from '../engines/engine';
import { AGENT_MEMORY } from '../engines/layout';
import { footprintOf } from '../engines/request';
import type { KernelSettings, ServiceMessage } from '../../../protocol/link';
import { engineOf } from '../pairings';
import { logOf, serviceNames } from './processes';
import { headKey, KERNEL, reportsOf, type KernelRecord, type Worker } from './record';
import { standing } from './scaling';
import type { Secrets } from './store';
import { isInMainJob } from './workers';

const IPYKERNEL = 'ipykernel';

export function prepareMessage({ profile }: KernelRecord, name: string): ServiceMessage {
  const { worker, attachment } = engineOf(profile).cluster!.headStart!;
  return name === KERNEL
    ? { type: 'prepare', name, role: IPYKERNEL, attachment }
    : { type: 'prepare', name, role: worker };
}

function slotOf(record: KernelRecord, worker: Worker): Slot {
  const { agent, cores } = worker;
  const own = footprintOf(record.profile, worker);
  const node = isInMainJob(record, worker) && record.agents[agent]?.facts.memory;
  if (!node) {
    return { cores, memory: own, besideKernel: 0 };
  }
  const sharers = standing(record).filter(other => other.agent === agent).length || 1;
  const isHead = agent === headKey(record);
  const share = Math.floor((node - (isHead ? 0 : AGENT_MEMORY)) / sharers);
  return { cores, memory: Math.max(own, share), besideKernel: isHead ? sharers : 0 };
}

function roomOf(record: KernelRecord): EngineContext['room'] {
  const workers = standing(record).map(worker => slotOf(record, worker));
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

/** What an agent is told when the state function names a process to start. */
export function startMessage(record: KernelRecord, secrets: Secrets, name: string): ServiceMessage {
  const { profile, workers, workerSize, notebook, baseUrl = '/' } = record;
  const { cluster } = engineOf(profile);
  const pagesUrl = `${baseUrl}tether/pages/${record.id}/`;
  const context = {
    profile,
    workerSize,
    pagesUrl,
    get room() {
      return roomOf(record);
    },
    secrets: secrets.engine,
    reports: reportsOf(record, serviceNames(record))
  };
  const header = {
    type: 'start',
    name,
    run: record.processes[name].run,
    log: logOf(record, name)
  } as const;
  if (name === KERNEL || !cluster) {
    const settings: KernelSettings = {
      key: secrets.key,
      notebook,
      folder: record.cwd,
      spec: profile.kernel,
      attachment: cluster?.attachment(context) ?? null
    };
    return { ...header, role: profile.kernel ? 'kernelspec' : IPYKERNEL, settings };
  }
  const worker = workers.find(({ id }) => id === name);
  return {
    ...header,
    ...(worker
      ? cluster.worker(context, worker, slotOf(record, worker))
      : cluster.services[name](context))
  };
}
