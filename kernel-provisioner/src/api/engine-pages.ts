/** Passes the browser's requests on to an engine's web pages or to a web app of the user's, through the link. */
import http from 'node:http';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../util/errors';
import { joinStream } from './join-stream';
import type { NodeStreams } from './node-streams';

const PAGES = /^\/kernels\/([^/]+)\/(?:pages|ports\/(\d{1,5}))(\/.*)$/s;
/** Nothing else goes to the cluster, and so no cookie or token does. */
const SENT =
  /^(accept(-language)?|content-(type|length)|if-(none-match|modified-since)|range|x-forwarded-context|sec-websocket-(key|version|protocol))$/;
/** A web app's scripts may send headers of their own. Jupyter's, and those of proxies before it, stay here. */
const APPS_OWN = /^x-(?!xsrftoken|csrftoken|forwarded|jupyter|auth|real-ip|amzn|goog|ms-)/;
/** Nothing else comes back, so the cluster sets no cookie or policy for Jupyter's origin. */
const RETURNED =
  /^(content-(type|length|encoding|disposition|range)|cache-control|etag|last-modified|location|sec-websocket-(accept|protocol))$/;
const LARGEST_PAGE = 16 * 2 ** 20;
const JUPYTERS_PARAMETER = /^(token|_xsrf)(=|$)/;
const JUPYTERS_PROTOCOL = /^v1\.token\.websocket\.jupyter\.org/;

/** Whether a request is for a node's web pages, and not for a JSON route. */
export const isForPages = ({ url = '' }: http.IncomingMessage): boolean => PAGES.test(url);

const only = (headers: http.IncomingHttpHeaders, names: RegExp) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));

/** The request as the node gets it, without Jupyter's token and cookies. */
export function outgoing({
  url = '',
  method,
  headers
}: Pick<http.IncomingMessage, 'url' | 'method' | 'headers'>) {
  const [, , port, target] = PAGES.exec(url)!;
  const host = port ? `localhost:${port}` : 'localhost';
  const [path, query = ''] = target.split(/\?(.*)/s);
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
      ...(port && only(headers, APPS_OWN)),
      ...(protocols?.length && { 'sec-websocket-protocol': protocols.join(', ') }),
      ...(headers.upgrade && {
        connection: 'Upgrade',
        upgrade: 'websocket',
        origin: `http://${host}`
      }),
      host
    }
  };
}

/**
 * A redirect's target under Jupyter's prefix. The pages believe that they are at the root of
 * localhost.
 */
export function relocated(location: string, prefix: string): string {
  const path = location.replace(/^https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?(?=\/)/, '');
  return path.startsWith('/') && !path.startsWith(`${prefix}/`) ? prefix + path : path;
}

/** A page whose links to the root lead under the prefix. Bokeh's scripts are named so, for instance. */
export function relocatedPage(html: string, prefix: string): string {
  return html.replace(
    /(\s(?:src|href|action)=["'])(\/(?!\/)[^"']*)/gi,
    (_, start: string, target: string) => start + relocated(target, prefix)
  );
}

/** Whether an answer is one whole page, and small enough to be held while its links are changed. */
function isWholePage({ statusCode, headers }: http.IncomingMessage): boolean {
  const isHtml = headers['content-type']?.startsWith('text/html') && !headers['content-encoding'];
  return Boolean(isHtml) && statusCode === 200 && Number(headers['content-length']) <= LARGEST_PAGE;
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
 * Passes a request or a websocket on to the node, and writes its answer to the socket as it
 * comes.
 */
export function relay(request: http.IncomingMessage, streams: NodeStreams): void {
  const [, id, port] = PAGES.exec(request.url!)!;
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
  const sendPage = async (answer: http.IncomingMessage) => {
    // Latin-1 keeps each byte as it is, whatever the page's own encoding.
    const page = relocatedPage((await buffer(answer)).toString('latin1'), prefix);
    answer.headers['content-length'] = String(page.length);
    begin(answer);
    socket.end(page, 'latin1');
  };
  socket.on('error', ignore);
  streams
    .web(id, port ? Number(port) : undefined)
    .then(stream => {
      socket.on('close', () => stream.destroy());
      const asked = http
        .request({ ...outgoing(request), createConnection: () => stream })
        .on('response', answer => {
          if (port && request.method !== 'HEAD' && isWholePage(answer)) {
            sendPage(answer).catch(() => socket.destroy());
          } else {
            begin(answer);
            pipeline(answer, socket, ignore);
          }
        })
        .on('upgrade', (answer, _, first) => {
          begin(answer);
          socket.write(first);
          joinStream(socket, stream);
        })
        .on('error', () =>
          refuse(
            port
              ? `No program of this job answers on port ${port}. Start its server in the notebook or in a terminal of the job.`
              : "The engine's pages do not answer. They may be turned off in the profile; see the engine log."
          )
        );
      return request.headers.upgrade ? asked.end() : request.pipe(asked);
    })
    .catch((error: unknown) => refuse(messageOf(error)));
}
