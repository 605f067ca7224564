/** Passes the browser's requests on to an engine's web pages, through the link. */
import http from 'node:http';
import { pipeline, type Duplex } from 'node:stream';
import { messageOf } from '../util/errors';

const PAGES = /^\/kernels\/([^/]+)\/pages(\/.*)$/s;
/** Nothing else goes to the cluster, and so no cookie or token does. */
const SENT =
  /^(accept(-language)?|content-(type|length)|if-(none-match|modified-since)|range|x-forwarded-context|sec-websocket-(key|version|protocol))$/;
/** Nothing else comes back, so the cluster sets no cookie or policy for Jupyter's origin. */
const RETURNED =
  /^(content-(type|length|encoding|disposition|range)|cache-control|etag|last-modified|location|sec-websocket-(accept|protocol))$/;
const JUPYTERS_PARAMETER = /^(token|_xsrf)(=|$)/;
const JUPYTERS_PROTOCOL = /^v1\.token\.websocket\.jupyter\.org/;

type Open = (kernelId: string) => Promise<Duplex>;

/** Whether a request is for an engine's web pages, and not for a JSON route. */
export const isForPages = ({ url = '' }: http.IncomingMessage): boolean => PAGES.test(url);

const only = (headers: http.IncomingHttpHeaders, names: RegExp) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));

/** The request as the engine gets it, without Jupyter's token and cookies. */
export function outgoing({
  url = '',
  method,
  headers
}: Pick<http.IncomingMessage, 'url' | 'method' | 'headers'>) {
  const [path, query = ''] = PAGES.exec(url)![2].split(/\?(.*)/s);
  const kept = query.split('&').filter(pair => pair && !JUPYTERS_PARAMETER.test(pair));
  const sent = only(headers, SENT);
  const protocols = headers['sec-websocket-protocol']
    ?.split(/, */)
    .filter(each => !JUPYTERS_PROTOCOL.test(each));
  delete sent['sec-websocket-protocol'];
  return {
    method,
    path: kept.length ? `${path}?${kept.join('&')}` : path,
    headers: {
      ...sent,
      ...(protocols?.length && { 'sec-websocket-protocol': protocols.join(', ') }),
      ...(headers.upgrade && {
        connection: 'Upgrade',
        upgrade: 'websocket',
        origin: 'http://localhost'
      }),
      host: 'localhost'
    }
  };
}

/**
 * A redirect's target under Jupyter's prefix. The pages believe that they are at the root of
 * localhost.
 */
export function relocated(location: string, prefix: string): string {
  const path = location.replace(/^https?:\/\/localhost(:\d+)?(?=\/)/, '');
  return path.startsWith('/') && !path.startsWith(`${prefix}/`) ? prefix + path : path;
}

function headOf(
  { statusCode, statusMessage, headers }: http.IncomingMessage,
  prefix: string
): string {
  const returned = {
    ...only(headers, RETURNED),
    ...(headers.location && { location: relocated(headers.location, prefix) }),
    ...(statusCode === 101 && { connection: 'Upgrade', upgrade: 'websocket' })
  };
  const lines = Object.entries(returned).map(([name, value]) => `${name}: ${String(value)}`);
  return [`HTTP/1.1 ${statusCode} ${statusMessage}`, ...lines, '', ''].join('\r\n');
}

/**
 * Passes a request or a websocket on to the engine, and writes its answer to the socket as it
 * comes.
 */
export function relay(request: http.IncomingMessage, open: Open): void {
  const { socket } = request;
  const prefix = String(request.headers['x-forwarded-context']);
  const ignore = () => undefined;
  let hasAnswered = false;
  const refuse = (text: string) =>
    socket.end(
      hasAnswered
        ? ''
        : `HTTP/1.1 503 Service Unavailable\r\ncontent-type: text/plain; charset=utf-8\r\n\r\n${text}`
    );
  const begin = (answer: http.IncomingMessage) => {
    hasAnswered = true;
    socket.write(headOf(answer, prefix), 'latin1');
  };
  socket.on('error', ignore);
  open(PAGES.exec(request.url!)![1])
    .then(stream => {
      socket.on('close', () => stream.destroy());
      const asked = http
        .request({ ...outgoing(request), createConnection: () => stream })
        .on('response', answer => {
          begin(answer);
          pipeline(answer, socket, ignore);
        })
        .on('upgrade', (answer, _, first) => {
          begin(answer);
          socket.write(first);
          pipeline(socket, stream, socket, ignore);
        })
        .on('error', () =>
          refuse(
            "The engine's pages do not answer. They may be turned off in the profile; see the engine log."
          )
        );
      return request.headers.upgrade ? asked.end() : request.pipe(asked);
    })
    .catch((error: unknown) => refuse(messageOf(error)));
}
