import { execa } from 'execa';
import { UserError } from '../util/errors';
import type { Environment, Host } from './host';

const TIMEOUT_MS = 90_000;

/** This machine, where commands see `environment` and nothing of the service's own. */
export function thisHost(environment: Environment): Host {
  return {
    async run([program, ...args], { input = '', env } = {}) {
      const result = await execa(program, args, {
        input,
        env: { ...environment, ...env },
        extendEnv: false,
        cwd: '/',
        timeout: TIMEOUT_MS,
        reject: false
      });
      if (result.code === 'ENOENT' || result.code === 'EACCES') {
        throw new UserError(
          `There is no "${program}" on Jupyter's PATH. Run Jupyter on a host where that command works.`
        );
      }
      return { code: result.exitCode ?? null, stdout: result.stdout, stderr: result.stderr };
    }
  };
}
