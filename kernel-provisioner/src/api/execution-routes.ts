import {
  caller,
  executionsQuery,
  markRequest,
  notebookQuery,
  runRequest
} from '../../../protocol/requests';
import type { Runs } from '../features/run';
import type { KernelManager } from '../kernels/runtime/manager';
import { route, type Route } from './route';

/** The routes that read a kernel's journal, and those of batch jobs. */
export function executionRoutes({ executions, repository }: KernelManager, runs: Runs): Route[] {
  const query = executionsQuery;
  return [
    route('GET', '/notebook', { query: notebookQuery }, async ({ query }) => ({
      kernels: await repository.ofNotebook(query.file)
    })),
    route('GET', '/kernels/:id/executions', { query }, ({ params, query }) =>
      executions.list(params.id, query.since)
    ),
    route('GET', '/kernels/:id/executions/:request', { query }, ({ params, query }) =>
      executions.outputs(params.id, params.request, {
        since: query.since,
        omitsCleared: query.shown !== undefined
      })
    ),
    route('POST', '/kernels/:id/marks', { body: markRequest }, ({ params, body }) =>
      executions.mark(params.id, body)
    ),
    route('POST', '/run', { body: runRequest.and(caller) }, ({ body }) => runs.start(body)),
    route('GET', '/kernels/:id/run', {}, ({ params }) => runs.view(params.id))
  ];
}
