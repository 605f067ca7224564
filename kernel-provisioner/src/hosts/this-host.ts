import { once } from 'node:events';
import net from 'node:net';
import { execa } from 'execa';
import type { Environment, Host } from '../model/host';
import { UserError } from '../util/errors';
import { COMMAND_MS, isMissingProgram, throughEnv } from './commands';

const DIAL_MS = 10_000;
const TAIL_CHARACTERS = 4096;

/** This machine, where commands see `environment` and nothing of the service's own. */
export function thisHost(environment: Environment): Host {
  const place = { env: environment, extendEnv: false, cwd: '/', reject: false } as const;
  return {
    async run([program, ...args], { input = '', env, timeoutMs, signal, onOutput } = {}) {
      const running = execa(...throughEnv([program, ...args]), {
        ...place,
        input,
        env: { ...environment, ...env },
        detached: true
      });
      // The whole group, or a script's child would go on, and hold the output open.
      const stop = () => {
        try {
          process.kill(-running.pid!, 'SIGTERM');
        } catch {
          // It has just ended.
        }
        running.kill();
      };
      const timer = setTimeout(stop, signal?.aborted ? 0 : (timeoutMs ?? COMMAND_MS));
      signal?.addEventListener('abort', stop);
      running.stdout.on('data', (chunk: Buffer) => onOutput?.(chunk.toString()));
      const result = await running;
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
      const outcome = {
        code: result.exitCode ?? null,
        stdout: result.stdout,
        stderr: result.stderr
      };
      if (result.code === 'ENOENT' || isMissingProgram(program, outcome)) {
        throw new UserError(
          `There is no "${program}" on Jupyter's PATH. Run Jupyter on a host where that command works.`
        );
      }
      return outcome;
    },

    async dial(address, port) {
      const socket = net.connect({ host: address, port, noDelay: true });
      const timer = setTimeout(() => socket.destroy(new Error('timed out')), DIAL_MS);
      await once(socket, 'connect').finally(() => clearTimeout(timer));
      return socket;
    },

    start(command) {
      const running = execa(...throughEnv(command), { ...place, buffer: false });
      let stderr = '';
      running.stderr.on('data', (chunk: Buffer) => {
        stderr = (stderr + chunk.toString()).slice(-TAIL_CHARACTERS);
      });
      return {
        input: running.stdin,
        output: running.stdout,
        exited: running.then(({ exitCode }) => ({ code: exitCode ?? null, stdout: '', stderr })),
        kill: () => void running.kill()
      };
    }
  };
}
