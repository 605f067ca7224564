import { once } from 'node:events';
import fs from 'node:fs';
import { pino } from 'pino';
import { createRoutes } from '../api/routes';
import { createApiServer } from '../api/server';
import { stateFolder, type Jupyter } from '../jupyter';
import { Registry } from '../kernels/registry';
import { Store } from '../kernels/store';
import { Listeners } from './listeners';
import { apiSocket } from './place';

const IDLE_SECONDS = 10;

/** Runs until there is no kernel to look after and no Jupyter server to watch profiles for. */
export async function runService(jupyter: Jupyter, socketFolder: string): Promise<void> {
  const log = pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
  // On a full disk, a failed log line would otherwise be logged in turn, without end.
  process.stderr.on('error', () => undefined);
  // A log that reaches the user's file size limit must fail that write, and no more.
  process.on('SIGXFSZ', () => undefined);
  // One kernel's fault must not take the links of all the others with it.
  process.on('uncaughtException', error => log.error(error));

  const state = stateFolder(jupyter);
  const registry = new Registry(new Store(state), new Listeners(state), socketFolder, log);
  await registry.load();

  let requests = 0;
  let idleSeconds = 0;
  const server = createApiServer(createRoutes(registry, log), log).on(
    'request',
    (_request, response) => {
      requests++;
      idleSeconds = 0;
      response.on('close', () => requests--);
    }
  );
  fs.rmSync(apiSocket(socketFolder), { force: true });
  await once(server.listen(apiSocket(socketFolder)), 'listening');
  process.send?.('ready');

  setInterval(() => {
    idleSeconds = requests || !registry.isIdle ? 0 : idleSeconds + 1;
    if (idleSeconds >= IDLE_SECONDS) {
      fs.rmSync(socketFolder, { recursive: true, force: true });
      process.exit(0);
    }
  }, 1000);
}
