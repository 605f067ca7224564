import http from 'node:http';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf, NotFoundError, UserError } from '../util/errors';
import { isForPages, relay } from './pages';

export interface Call {
  /** What the route's pattern captured. */
  parts: string[];
  query: URLSearchParams;
  body: unknown;
  /** Settles when the client hangs up. */
  closed: Promise<void>;
}

/** A method and a path pattern, and the function that gives the answer. */
export type Route = [string, RegExp, (call: Call) => unknown];

async function answer(
  routes: Route[],
  request: http.IncomingMessage,
  closed: Promise<void>
): Promise<unknown> {
  const url = new URL(request.url ?? '/', 'http://service');
  const sent = await text(request);
  // A caller that gave up on a frozen service has told its user so. Only a shutdown still stands.
  await nextTurn();
  await nextTurn();
  if (request.socket.readableEnded && request.method !== 'DELETE') {
    throw new UserError('The caller has hung up.');
  }
  for (const [method, pattern, handle] of routes) {
    const parts =
      method === request.method && pattern.exec(url.pathname)?.slice(1).map(decodeURIComponent);
    if (parts) {
      return handle({
        parts,
        query: url.searchParams,
        body: sent && (JSON.parse(sent) as unknown),
        closed
      });
    }
  }
  throw new NotFoundError(`There is no route ${request.method} ${url.pathname}.`);
}

/** JSON over HTTP. It asks for no login, since only its owner can reach the socket. */
export function createApiServer(
  routes: Route[],
  openPages: (kernelId: string) => Promise<Duplex>,
  log: Logger
): http.Server {
  const server = http.createServer((request, response) => {
    if (isForPages(request)) {
      return relay(request, openPages);
    }
    const reply = (status: number, value: unknown) =>
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify(value ?? {}));
    answer(routes, request, new Promise(resolve => response.on('close', resolve))).then(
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
  return server.on('upgrade', (request, socket) =>
    isForPages(request) ? relay(request, openPages) : socket.destroy()
  );
}
