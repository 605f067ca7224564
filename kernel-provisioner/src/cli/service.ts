/** How the CLI's commands reach the service. */
import type { Caller } from '../../../protocol/requests';
import type { KernelView } from '../../../protocol/views';
import { callService } from '../api/client';
import { ensureService } from '../daemon/ensure';
import type { Environment } from '../model/host';
import { jupyterFromEnvironment } from '../model/jupyter';
import type { ServiceCall } from '../features/argv-kernel';
import { codeOf, UserError } from '../util/errors';

/** Makes a function that calls the service's routes. `ensure` gives the socket of one that runs. */
export function serviceCaller(ensure: () => Promise<string>): ServiceCall {
  let socket: Promise<string> | undefined;
  return async <T>(method: string, path: string, body?: unknown): Promise<T> => {
    const attempt = async (): Promise<T> =>
      callService(await (socket ??= ensure()), method, path, body);
    // The service may be replaced between two calls.
    return attempt().catch<T>((error: unknown) => {
      socket = undefined;
      return codeOf(error) ? attempt() : Promise.reject(error as Error);
    });
  };
}

/** Calls one of the service's routes, and starts the service if there is none. */
export const call = serviceCaller(() => ensureService(jupyterFromEnvironment()));

/** The kernel with this id. The start of an id is enough. */
export async function findKernel(
  written: string,
  absence = 'There is no kernel'
): Promise<KernelView> {
  const kernels = await call<KernelView[]>('GET', '/kernels');
  const exact = kernels.filter(({ id }) => id === written);
  const matches = exact.length
    ? exact
    : kernels.filter(({ id }) => written && id.startsWith(written));
  if (matches.length !== 1) {
    const trouble = matches.length ? `Several kernels' ids start with` : absence;
    throw new UserError(`${trouble} "${written}". List them with: jupyter tether ls --all`);
  }
  return matches[0];
}

/** This terminal's Jupyter, variables and folder, for a request. */
export function thisCaller(): Caller {
  return {
    jupyter: jupyterFromEnvironment(),
    environment: process.env as Environment,
    cwd: process.cwd()
  };
}
