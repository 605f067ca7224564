/**
 * Splits a record of version 1, which held a kernel and its allocation as one. It works on plain
 * JSON, so that it stays as it is when the records' types change.
 */
import * as z from 'zod';

const anyObject = z.record(z.string(), z.unknown());
const process = z.looseObject({ exit: anyObject.nullable() });

/** The parts that the migration changes or moves. A file without them is damaged. */
const recordV1 = z.looseObject({
  id: z.string(),
  incident: anyObject.nullable(),
  output: anyObject,
  scaling: anyObject,
  workers: z.array(z.looseObject({ leave: anyObject.optional() })),
  processes: z.record(z.string(), process)
});

type Json = Record<string, unknown>;

function rename(value: Json, names: Record<string, string>): Json {
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [names[key] ?? key, each]));
}

function migrateProcess({ exit, ...rest }: z.infer<typeof process>): Json {
  return { ...rest, exit: exit && rename(exit, { verdict: 'failure' }) };
}

/** The two records of version 2, or undefined if this is no whole record of version 1. */
export function splitRecordV1(json: unknown): { kernel: Json; allocation: Json } | undefined {
  const record = recordV1.safeParse(json).data;
  if (!record) {
    return undefined;
  }
  const { client, notebook, holder, session, idleSince, open, hasOpened, ...common } = record;
  const { isCheckup = false, isOffered = false, changes = {}, incident, ...rest } = common;
  const { kernel: own, ...processes } = rest.processes;
  const isCrash = incident?.subject === 'kernel';
  const kernel = {
    version: 2,
    id: record.id,
    allocation: record.id,
    client,
    notebook,
    isCheckup,
    isOffered,
    createdAt: record.createdAt,
    holder,
    session,
    idleSince,
    process: own ? migrateProcess(own) : null,
    lastRun: record.lastRun,
    crash: isCrash ? incident : null,
    isReady: open,
    hasBeenReady: hasOpened
  };
  const allocation = {
    ...rename(rest, {
      casualties: 'workerFailures',
      relapses: 'workerRestarts',
      doors: 'reverseListeners',
      spent: 'usageTotals'
    }),
    version: 2,
    changes,
    lastFailure: isCrash ? null : incident,
    output: rename(rest.output, { verdict: 'failure' }),
    scaling: rename(rest.scaling, {
      ordered: 'requested',
      spell: 'activity',
      resting: 'countBeforeIdle'
    }),
    workers: rest.workers.map(({ leave, ...worker }) => ({
      ...rename(worker, { setbacks: 'earlyExits' }),
      ...(leave && { removal: rename(leave, { verdict: 'failure', pressedAt: 'endRequestedAt' }) })
    })),
    processes: Object.fromEntries(
      Object.entries(processes).map(([name, each]) => [name, migrateProcess(each)])
    )
  };
  return { kernel, allocation };
}
