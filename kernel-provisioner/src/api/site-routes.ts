/** The routes for getting to a site: logging in to it, and making its profiles. */
import type { LoginView } from '../../../protocol/views';
import { Refusal } from '../diagnosis/verdict';
import { sshEnvironment } from '../hosts/ssh';
import type { Caller } from '../kernels/launch';
import type { Registry } from '../kernels/registry';
import { destination } from '../profiles/fields';
import { importFile, type ImportRequest } from '../setup/import';
import { init } from '../setup/init';
import { UserError } from '../util/errors';
import type { Route } from './server';

type Visit = Caller & { host?: unknown };

/** A refusal matters for as long as a kernel needs that host. */
export function loginsOf({ clusters, ledger }: Registry): LoginView[] {
  const isNeeded = (host: string) =>
    ledger
      .unended()
      .some(({ profile, submissions }) => profile.ssh === host && submissions[0]?.jobs.length);
  return clusters.gateways.all
    .map(({ view }) => view)
    .filter(({ host, question, refusal }) => question ?? (refusal && isNeeded(host)));
}

export function siteRoutes(registry: Registry): Route[] {
  const { clusters } = registry;
  const { gateways } = clusters;

  async function logIn({ host, environment: all }: Visit): Promise<string> {
    const { data: ssh, error } = destination.safeParse(host);
    if (!ssh) {
      throw new UserError(error!.issues[0].message);
    }
    const environment = sshEnvironment(all);
    const gateway = gateways.of(ssh, environment);
    gateway.wake(environment);
    await gateway.connect().catch((failure: unknown) => {
      throw failure instanceof Refusal
        ? new UserError(`${failure.message}\n${failure.verdict.evidence ?? ''}`.trim())
        : failure;
    });
    return ssh;
  }

  return [
    ['GET', /^\/logins$/, () => loginsOf(registry)],
    ['POST', /^\/login$/, async ({ body }) => ({ host: await logIn(body as Visit) })],
    [
      'POST',
      /^\/ask$/,
      async ({ body, closed }) => {
        const { host, prompt, mode } = body as Record<string, string>;
        return { answer: await gateways.named(host).ask(prompt, mode, closed) };
      }
    ],
    [
      'POST',
      /^\/answer$/,
      ({ body }) => {
        const { host, id, answer } = body as Record<string, unknown>;
        gateways.named(String(host)).answer(String(id), typeof answer === 'string' ? answer : null);
      }
    ],
    [
      'POST',
      /^\/init$/,
      async ({ body }) => {
        const visit = body as Visit;
        return init(clusters, visit, visit.host ? await logIn(visit) : undefined);
      }
    ],
    ['POST', /^\/import$/, ({ body }) => importFile(clusters, body as ImportRequest)]
  ];
}
