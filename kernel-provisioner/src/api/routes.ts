import type { Logger } from 'pino';
import { version } from '../../../package.json';
import { LEVELS } from '../../../protocol/log-lines';
import type { Changes, Level, Overview, RosterRange } from '../../../protocol/views';
import { Checkups } from '../doctor';
import type { Jupyter } from '../jupyter';
import type { Caller, LaunchRequest } from '../kernels/launch';
import type { Holder, NotebookSession } from '../kernels/record';
import type { Registry } from '../kernels/registry';
import { MOST_WORKERS, obstacleToScaling } from '../kernels/scaling';
import type { SignalName } from '../../../protocol/link';
import type { Stretch } from '../logs/files';
import { Planner, type Wish } from '../planning';
import { saveProfile } from '../planning/save';
import { Watchers } from '../profiles/watchers';
import type { Succession } from '../service/succession';
import { UserError } from '../util/errors';
import { Screens } from './screens';
import type { Route } from './server';
import { loginsOf, siteRoutes } from './site-routes';

const RECENT_MS = 24 * 3600 * 1000;
const RECENT_COUNT = 10;
const CHECKUP = /^\/checkups\/([^/]+)$/;

function numberIn(query: URLSearchParams, name: string): number | undefined {
  const written = query.get(name);
  if (written !== null && !/^\d{1,15}$/.test(written)) {
    throw new UserError(`"${name}" must be a whole number.`);
  }
  return written === null ? undefined : Number(written);
}

function stretchIn(query: URLSearchParams): Stretch {
  const [offset, before, limit] = ['offset', 'before', 'limit'].map(name => numberIn(query, name));
  return { offset, before, limit };
}

function rangeIn(query: URLSearchParams): RosterRange | undefined {
  const [from = 0, count = 0] = ['from', 'count'].map(name => numberIn(query, name));
  const kernel = query.get('kernel');
  return kernel ? { kernel, from, count } : undefined;
}

function levelOf(written: string | null): Level {
  const level = LEVELS.find(each => each === (written ?? 'debug'));
  if (!level) {
    throw new UserError(`The level must be one of: ${LEVELS.join(', ')}.`);
  }
  return level;
}

export function createRoutes(registry: Registry, succession: Succession, log: Logger): Route[] {
  const { ledger } = registry;
  const watchers = new Watchers(log);
  const checkups = new Checkups(registry);
  const planner = new Planner(registry);
  const screens = new Screens((id, worker) => ledger.samplesOf(id, worker));

  async function scale(id: string, count: unknown): Promise<void> {
    const kernel = await registry.living(id);
    const obstacle = obstacleToScaling(kernel.record);
    if (obstacle) {
      throw new UserError(obstacle);
    }
    if (count === 'auto' && !kernel.record.profile.workers?.max) {
      throw new UserError('To follow the load, a kernel needs "workers.max" in its profile.');
    }
    if (
      count !== 'auto' &&
      !(typeof count === 'number' && Number.isInteger(count) && count >= 0 && count <= MOST_WORKERS)
    ) {
      throw new UserError(`Give a whole number of workers from 0 to ${MOST_WORKERS}, or "auto".`);
    }
    kernel.hear({ type: 'scale', count: count === 'auto' ? null : count });
  }

  async function overview(jupyter: Jupyter): Promise<Overview> {
    const profiles = await watchers.use(jupyter, watcher => watcher.current());
    const now = Date.now();
    const views = ledger.views();
    const recent = views.filter(({ endedAt }) => endedAt !== null && now - endedAt < RECENT_MS);
    const kernels = [
      ...views.filter(({ endedAt }) => endedAt === null),
      ...recent.slice(0, RECENT_COUNT)
    ];
    return { now, kernels, logins: loginsOf(registry), ...profiles };
  }

  const ofKernel = (tail = '') => new RegExp(`^/kernels/([^/]+)${tail}$`);
  return [
    ['GET', /^\/$/, () => ({ pid: process.pid, version })],
    ['POST', /^\/successor$/, ({ body }) => succession.name(body as string[])],
    ['POST', /^\/watch$/, ({ body, closed }) => watchers.use(body as Jupyter, () => closed)],
    ['POST', /^\/overview$/, ({ body }) => overview(body as Jupyter)],
    [
      'POST',
      /^\/screen$/,
      async ({ body, query }) =>
        screens.update(await overview(body as Jupyter), query.get('since') ?? '', rangeIn(query))
    ],
    ['GET', /^\/adoptable$/, () => registry.adoptable()],
    ['GET', /^\/kernels$/, () => ledger.views()],
    [
      'PUT',
      ofKernel(),
      async ({ parts: [id], body }) => ({
        prefix: await registry.launch(id, body as LaunchRequest)
      })
    ],
    ['DELETE', ofKernel(), ({ parts: [id] }) => registry.stop(id)],
    ['POST', ofKernel('/adopt'), ({ parts: [id], body }) => registry.adopt(id, body as Holder)],
    [
      'POST',
      ofKernel('/hold'),
      ({ parts: [id], body, closed }) => registry.hold(id, body as Holder, closed)
    ],
    [
      'PUT',
      ofKernel('/session'),
      ({ parts: [id], body }) =>
        registry.tell(id, { type: 'session', session: body as NotebookSession })
    ],
    ['POST', ofKernel('/given-up'), ({ parts: [id] }) => registry.tell(id, { type: 'given-up' })],
    ['GET', ofKernel('/process'), ({ parts: [id] }) => registry.process(id)],
    [
      'POST',
      ofKernel('/(SIGINT|SIGTERM|SIGKILL)'),
      ({ parts: [id, signal] }) => registry.signal(id, signal as SignalName)
    ],
    [
      'GET',
      ofKernel('/logs/([^/]+)'),
      ({ parts: [id, source], query }) =>
        ledger.readLog(id, source, stretchIn(query), query.has('wait'))
    ],
    [
      'GET',
      ofKernel('/search'),
      ({ parts: [id], query }) =>
        ledger.search(
          id,
          { text: query.get('text') ?? '', level: levelOf(query.get('level')) },
          query.get('source') ?? undefined
        )
    ],
    ['GET', ofKernel('/diagnosis'), ({ parts: [id] }) => ledger.diagnose(id)],
    [
      'POST',
      ofKernel('/scale'),
      ({ parts: [id], body }) => scale(id, (body as { count?: unknown }).count)
    ],
    [
      'POST',
      ofKernel('/cancel'),
      async ({ parts: [id] }) => (await registry.living(id)).cancelWork()
    ],
    ['GET', ofKernel('/outlook'), ({ parts: [id] }) => planner.outlookOfKernel(id)],
    [
      'POST',
      ofKernel('/shrink'),
      ({ parts: [id], body }) => planner.shrink(id, (body as { changes: Changes }).changes)
    ],
    ['POST', /^\/plan$/, ({ body }) => planner.plan(body as Wish)],
    ['POST', /^\/outlook$/, ({ body }) => planner.outlookOfWish(body as Wish)],
    ['POST', /^\/start$/, async ({ body }) => ledger.view(await planner.start(body as Wish))],
    [
      'POST',
      /^\/save$/,
      ({ body }) => {
        const { jupyter, profile, changes = {}, name } = body as Wish & { name: unknown };
        return saveProfile(jupyter, String(profile), changes, String(name));
      }
    ],
    ['POST', CHECKUP, ({ parts: [name], body }) => checkups.begin(name, body as Caller)],
    ['GET', CHECKUP, ({ parts: [name] }) => checkups.of(name).view],
    ['DELETE', CHECKUP, ({ parts: [name] }) => checkups.of(name).cancel()],
    ...siteRoutes(registry)
  ];
}
