import { signalName } from '../../../protocol/link';
import {
  holder,
  launchRequest,
  logQuery,
  notebookSession,
  scaleRequest,
  searchQuery,
  type ScaleRequest
} from '../../../protocol/requests';
import { rangeOf, whyNotScalable } from '../allocations/state/scaling';
import type { KernelManager } from '../kernels/runtime/manager';
import { UserError } from '../util/errors';
import { route, type Route } from './route';

/** The routes that list kernels, act on one, or read its logs. */
export function kernelRoutes(manager: KernelManager): Route[] {
  const { repository } = manager;

  async function scale(id: string, { count }: ScaleRequest): Promise<void> {
    const kernel = await manager.getLive(id);
    const { allocation } = kernel.records;
    const reason = whyNotScalable(allocation);
    if (reason) {
      throw new UserError(reason);
    }
    if (count === 'auto' && !rangeOf(allocation)) {
      throw new UserError('To follow the load, a kernel needs "workers.max" in its profile.');
    }
    await kernel.request({ type: 'scale', count: count === 'auto' ? null : count });
  }

  return [
    route('GET', '/adoptable', {}, () => manager.adoptable()),
    route('GET', '/kernels', {}, () => repository.views()),
    route('PUT', '/kernels/:id', { body: launchRequest }, async ({ params, body }) => ({
      prefix: await manager.launch(params.id, body)
    })),
    route('DELETE', '/kernels/:id', {}, ({ params }) => manager.stop(params.id)),
    route('GET', '/allocations', {}, () => manager.allocations()),
    route('DELETE', '/allocations/:id', {}, ({ params }) => manager.stop(params.id, true)),
    route('POST', '/kernels/:id/adopt', { body: holder }, ({ params, body }) =>
      manager.adopt(params.id, body)
    ),
    route('POST', '/kernels/:id/hold', { body: holder }, ({ params, body, closed }) =>
      manager.hold(params.id, body, closed)
    ),
    route('PUT', '/kernels/:id/session', { body: notebookSession }, ({ params, body }) =>
      manager.dispatch(params.id, { type: 'session', session: body })
    ),
    route('POST', '/kernels/:id/given-up', {}, ({ params }) =>
      manager.dispatch(params.id, { type: 'given-up' })
    ),
    route('POST', '/kernels/:id/shutdown-requested', {}, ({ params }) =>
      manager.dispatch(params.id, { type: 'shutdown-requested' })
    ),
    route('GET', '/kernels/:id/process', {}, ({ params }) => manager.process(params.id)),
    ...signalName.options.map(signal =>
      route('POST', `/kernels/:id/${signal}`, {}, ({ params }) => manager.signal(params.id, signal))
    ),
    route('POST', '/kernels/:id/scale', { body: scaleRequest }, ({ params, body }) =>
      scale(params.id, body)
    ),
    route('POST', '/kernels/:id/cancel', {}, async ({ params }) =>
      (await manager.getLive(params.id)).cancelWork()
    ),
    route('GET', '/kernels/:id/logs/:source', { query: logQuery }, ({ params, query }) =>
      repository.logs.read(params.id, params.source, query, query.wait !== undefined)
    ),
    route('GET', '/kernels/:id/search', { query: searchQuery }, ({ params, query }) =>
      repository.logs.search(params.id, query, query.source)
    ),
    route('GET', '/kernels/:id/diagnosis', {}, ({ params }) => repository.logs.diagnose(params.id))
  ];
}
