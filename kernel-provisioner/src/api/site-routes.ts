import {
  answerRequest,
  askRequest,
  caller,
  hostRequest,
  importRequest,
  type Caller,
  type HostRequest
} from '../../../protocol/requests';
import type { LoginView } from '../../../protocol/views';
import { importFile } from '../features/import';
import { init } from '../features/setup/init';
import { sshEnvironment } from '../hosts/ssh';
import type { KernelManager } from '../kernels/runtime/manager';
import { FailureError } from '../model/failure';
import { destination } from '../model/profile-fields';
import { UserError } from '../util/errors';
import { route, type Route } from './route';

/** The ssh logins that need the user: those with a question, and failed ones whose host a kernel needs. */
export async function loginsOf({ clusters, repository }: KernelManager): Promise<LoginView[]> {
  const views = clusters.gateways.all.map(({ view }) => view);
  const unended = views.some(({ refusal }) => refusal) ? await repository.unended() : [];
  const isNeeded = (host: string) =>
    unended.some(
      ({ allocation }) => allocation.profile.ssh === host && allocation.submissions[0]?.jobs.length
    );
  return views.filter(({ host, question, refusal }) => question ?? (refusal && isNeeded(host)));
}

/** The routes for getting to a site: logging in to it, and making its profiles. */
export function siteRoutes(manager: KernelManager): Route[] {
  const { clusters } = manager;
  const { gateways } = clusters;
  const withHost = { body: hostRequest.and(caller) };

  async function logIn({ host, environment: all }: Caller & HostRequest): Promise<string> {
    const { data: ssh, error: invalid } = destination.safeParse(host);
    if (!ssh) {
      throw new UserError(invalid!.issues[0].message);
    }
    const environment = sshEnvironment(all);
    const gateway = gateways.of(ssh, environment);
    gateway.wake(environment);
    await gateway.connect().catch((error: unknown) => {
      throw error instanceof FailureError
        ? new UserError(`${error.message}\n${error.failure.evidence ?? ''}`.trim())
        : error;
    });
    return ssh;
  }

  return [
    route('GET', '/logins', {}, () => loginsOf(manager)),
    route('POST', '/login', withHost, async ({ body }) => ({ host: await logIn(body) })),
    // ssh's askpass program asks here, and waits until the panel or a terminal has answered.
    route('POST', '/ask', { body: askRequest }, async ({ body, closed }) => ({
      answer: await gateways.named(body.host).ask(body.prompt, body.mode, closed)
    })),
    route('POST', '/answer', { body: answerRequest }, ({ body }) =>
      gateways.named(body.host).answer(body.id, body.answer)
    ),
    route('POST', '/init', withHost, async ({ body }) =>
      init(clusters, body, body.host ? await logIn(body) : undefined)
    ),
    route('POST', '/import', { body: importRequest.and(caller) }, ({ body }) =>
      importFile(clusters, body)
    )
  ];
}
