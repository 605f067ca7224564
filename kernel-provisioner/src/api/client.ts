/** Calls the service over its unix socket, from the CLI. */
import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { codeOf, UserError } from '../util/errors';

/** A call may take any time, but meanwhile the service must answer the simplest of requests. */
const PROBE_EVERY_MS = 5000;
const PROBE_MS = 15_000;

/** The service is there, and answers nothing. */
export class FrozenServiceError extends UserError {
  constructor() {
    super(
      "Tether's service does not answer: it is stopped, or waits for a file system. Your kernels go on. " +
        'If that lasts, end it, and another starts by itself: pkill -KILL -u "$USER" -f "tether.cjs service run"'
    );
  }
}

async function exchange(options: http.RequestOptions, sent?: unknown): Promise<unknown> {
  const request = http.request({ ...options, agent: false }).end(JSON.stringify(sent));
  const [response] = (await once(request, 'response')) as [http.IncomingMessage];
  const body = await json(response);
  if (response.statusCode !== 200) {
    throw new UserError((body as { message: string }).message);
  }
  return body;
}

/**
 * Makes one request, and gives the answer's JSON. Throws a `FrozenServiceError` if the service
 * stops answering.
 */
export async function callService<T>(
  socketPath: string,
  method: string,
  path: string,
  sent?: unknown
): Promise<T> {
  const call = new AbortController();
  const probes = setInterval(() => {
    const signal = AbortSignal.timeout(PROBE_MS);
    exchange({ socketPath, path: '/', signal }).catch(() => signal.aborted && call.abort());
  }, PROBE_EVERY_MS);
  try {
    return (await exchange({ socketPath, method, path, signal: call.signal }, sent)) as T;
  } catch (error) {
    // EAGAIN means that its queue of connections is full.
    throw call.signal.aborted || codeOf(error) === 'EAGAIN' ? new FrozenServiceError() : error;
  } finally {
    clearInterval(probes);
  }
}
