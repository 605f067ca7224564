import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import createRouter, { type HTTPMethod } from 'find-my-way';
import type { Logger } from 'pino';
import { messageOf, NotFoundError, UserError } from '../util/errors';
import { parseJson } from '../util/files';
import { isForPages, relay } from './engine-pages';
import type { NodeStreams } from './node-streams';
import type { Route } from './route';
import { isForTerminal, joinTerminal } from './terminals';

type Router = ReturnType<typeof createRouter>;

async function answer(
  router: Router,
  request: http.IncomingMessage,
  closed: Promise<void>
): Promise<unknown> {
  const sent = await text(request);
  // A caller that gave up on a frozen service has told its user so. Only a shutdown still stands.
  await nextTurn();
  await nextTurn();
  if (request.socket.readableEnded && request.method !== 'DELETE') {
    throw new UserError('The caller has hung up.');
  }
  const found = router.find(request.method as HTTPMethod, request.url ?? '/');
  if (!found) {
    throw new NotFoundError(`There is no route ${request.method} ${request.url}.`);
  }
  return (found.store as Route).handle({
    params: found.params as Record<string, string>,
    query: found.searchParams,
    body: parseJson(sent),
    closed
  });
}

/** Serves these routes as JSON over HTTP. It asks for no login, since only its owner can reach the socket. */
export function createApiServer(routes: Route[], streams: NodeStreams, log: Logger): http.Server {
  const router = createRouter({ maxParamLength: Infinity });
  routes.forEach(route => router.on(route.method, route.path, () => undefined, route));
  const server = http.createServer((request, response) => {
    if (isForPages(request)) {
      return relay(request, streams);
    }
    const reply = (status: number, value: unknown) =>
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify(value ?? {}));
    answer(router, request, new Promise(resolve => response.on('close', resolve))).then(
      value => reply(200, value),
      (error: unknown) => {
        if (!(error instanceof UserError)) {
          log.error(error);
        }
        const status =
          error instanceof NotFoundError ? 404 : error instanceof UserError ? 400 : 500;
        reply(status, { message: messageOf(error) });
      }
    );
  });
  return server.on('upgrade', (request, socket) => {
    if (isForTerminal(request)) {
      return joinTerminal(request, streams);
    }
    return isForPages(request) ? relay(request, streams) : socket.destroy();
  });
}
