import type { Logger } from 'pino';
import type { Overview } from '../../../src/client/types';
import type { Jupyter } from '../jupyter';
import type { LaunchRequest, Registry } from '../kernels/registry';
import type { SignalName } from '../link/messages';
import { Watchers } from '../profiles/watchers';
import { UserError } from '../util/errors';
import type { Route } from './server';

const RECENT_MS = 24 * 3600 * 1000;
const RECENT_COUNT = 10;

function offsetOf(written: string | null): number | undefined {
  if (written !== null && !/^\d{1,15}$/.test(written)) {
    throw new UserError('The offset must be a whole number of bytes.');
  }
  return written === null ? undefined : Number(written);
}

export function createRoutes(registry: Registry, log: Logger): Route[] {
  const watchers = new Watchers(log);

  async function overview(jupyter: Jupyter): Promise<Overview> {
    const profiles = await watchers.use(jupyter, watcher => watcher.current());
    const now = Date.now();
    const views = registry.views();
    const recent = views.filter(({ endedAt }) => endedAt !== null && now - endedAt < RECENT_MS);
    const kernels = [
      ...views.filter(({ endedAt }) => endedAt === null),
      ...recent.slice(0, RECENT_COUNT)
    ];
    return { now, kernels, ...profiles };
  }

  return [
    ['GET', /^\/$/, () => ({ pid: process.pid })],
    ['POST', /^\/watch$/, ({ body, closed }) => watchers.use(body as Jupyter, () => closed)],
    ['POST', /^\/overview$/, ({ body }) => overview(body as Jupyter)],
    [
      'POST',
      /^\/kernels\/([^/]+)\/given-up$/,
      ({ parts: [id] }) => registry.tell(id, { type: 'given-up' })
    ],
    ['GET', /^\/kernels$/, () => registry.views()],
    [
      'PUT',
      /^\/kernels\/([^/]+)$/,
      async ({ parts: [id], body }) => ({
        prefix: await registry.launch(id, body as LaunchRequest)
      })
    ],
    ['DELETE', /^\/kernels\/([^/]+)$/, ({ parts: [id] }) => registry.tell(id, { type: 'stop' })],
    ['GET', /^\/kernels\/([^/]+)\/process$/, ({ parts: [id] }) => registry.process(id)],
    [
      'POST',
      /^\/kernels\/([^/]+)\/(SIGINT|SIGTERM|SIGKILL)$/,
      ({ parts: [id, signal] }) =>
        registry.tell(id, { type: 'signal', signal: signal as SignalName })
    ],
    [
      'GET',
      /^\/kernels\/([^/]+)\/logs\/([^/]+)$/,
      ({ parts: [id, source], query }) =>
        registry.logs(id).read(source, offsetOf(query.get('offset')))
    ]
  ];
}
