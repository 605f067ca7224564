/**
 * Talks to agents of link protocol 1. An agent travels inside its job, so a job that an earlier
 * release submitted still runs that release's agent.
 */
import type { Program, ServiceMessage } from '../../../protocol/link';

/** Protocol 1 named a program by its Python module and function. */
const ENTRIES: Record<string, string> = {
  ipykernel: 'kernel:run',
  kernelspec: 'other_kernel:run',
  'dask-scheduler': 'dask_scheduler:run',
  'dask-worker': 'dask_cluster:worker',
  'dask-client': 'dask_cluster:attach',
  'spark-master': 'spark_cluster:master',
  'spark-driver': 'spark_cluster:driver',
  'spark-worker': 'spark_cluster:worker',
  'spark-yarn-driver': 'spark_yarn:driver',
  'spark-session': 'spark_kernel:attach'
};

function withEntry({ role, settings, ...rest }: Program): object {
  const attachment = settings.attachment as Program | null | undefined;
  return {
    ...rest,
    entry: ENTRIES[role],
    settings: attachment ? { ...settings, attachment: withEntry(attachment) } : settings
  };
}

/** The message as an agent of protocol 1 reads it. Its own messages need no translation. */
export function messageForV1(message: ServiceMessage): object {
  if (message.type === 'start') {
    return withEntry(message);
  }
  if (message.type === 'prepare') {
    const { type, name, role, attachment = role } = message;
    const module = `.${ENTRIES[attachment].split(':')[0]}`;
    const imports = role === 'ipykernel' ? ['ipykernel.kernelapp', module] : [module];
    return { type, name, entry: ENTRIES[role], imports };
  }
  if (message.type === 'orders') {
    const { cancels, ...orders } = message.orders;
    return { ...message, orders: { ...orders, cancelAt: cancels.kernel ?? null } };
  }
  return message;
}
