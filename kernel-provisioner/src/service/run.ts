import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import { pino } from 'pino';
import { createRoutes } from '../api/routes';
import { createApiServer } from '../api/server';
import { Gateways } from '../hosts/ssh';
import { stateFolder, type Jupyter } from '../jupyter';
import { Clusters } from '../kernels/clusters';
import { Registry } from '../kernels/registry';
import { Store } from '../kernels/store';
import { messageOf } from '../util/errors';
import { sizeOf } from '../util/files';
import { Listeners } from './listeners';
import { apiSocket, restoreSocketFolder, runtimeFile } from './place';
import { Succession } from './succession';

const IDLE_SECONDS = 10;
const SWEEP_MS = 15_000;
const TIDY_MS = 10 * 60_000;
const LOG_BYTES = 4 * 2 ** 20;
/** These stay open for as long as their client lives. */
const STANDING = /\/(watch|hold)$/;

/** By name, since the runtime folder may have been purged since the last line. */
function appendToLog(jupyter: Jupyter, line: string): void {
  try {
    fs.appendFileSync(runtimeFile(jupyter, 'log'), line, { mode: 0o600 });
  } catch {
    // The disk is full, which each kernel reports.
  }
}

function capLog(file: string): void {
  if (sizeOf(file) > LOG_BYTES) {
    fs.copyFileSync(file, `${file}.old`);
    fs.truncateSync(file);
  }
}

/** Runs until there is no kernel to look after, no fresh login, and no Jupyter server to watch profiles for. */
export async function runService(jupyter: Jupyter, socketFolder: string): Promise<void> {
  const write = (line: string) => appendToLog(jupyter, line);
  const log = pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, { write });
  // On a full disk, a failed warning of Node's would otherwise be logged in turn, without end.
  process.stderr.on('error', () => undefined);
  // A log that reaches the user's file size limit must fail that write, and no more.
  process.on('SIGXFSZ', () => undefined);
  // One kernel's fault must not take the links of all the others with it.
  process.on('uncaughtException', error => log.error(error));

  const state = stateFolder(jupyter);
  const place = { socketFolder, lessee: `${os.hostname()} ${jupyter.runtimeDir}` };
  const clusters = new Clusters(new Gateways(state, apiSocket(socketFolder)), log);
  const registry = new Registry(new Store(state), new Listeners(state), clusters, place, log);
  const succession = new Succession();
  await registry.sweep();
  setInterval(() => void registry.sweep(), SWEEP_MS);

  const tidy = () => {
    try {
      registry.ledger.prune(Date.now());
      capLog(runtimeFile(jupyter, 'log'));
    } catch (error) {
      log.warn(`Cannot tidy up: ${messageOf(error)}`);
    }
  };
  tidy();
  setInterval(tidy, TIDY_MS);
  // Each request leaves a little that only a full collection frees, and V8 would wait for hours.
  setInterval(() => globalThis.gc?.(), TIDY_MS);

  const requests = new Set<{ url?: string }>();
  let idleSeconds = 0;
  const openPages = async (id: string) => (await registry.living(id)).openPages();
  const server = createApiServer(createRoutes(registry, succession, log), openPages, log).on(
    'request',
    (request, response) => {
      requests.add(request);
      idleSeconds = 0;
      response.on('close', () => requests.delete(request));
    }
  );
  const socket = apiSocket(socketFolder);
  fs.rmSync(socket, { force: true });
  await once(server.listen(socket), 'listening');
  const inode = () => fs.statSync(socket, { throwIfNoEntry: false })?.ino;
  let ownInode = inode();
  process.send?.('ready');

  setInterval(() => {
    const keepsLogin = clusters.gateways.all.some(gateway => gateway.isWorthKeeping);
    idleSeconds = requests.size || keepsLogin || !registry.isIdle ? 0 : idleSeconds + 1;
    const isCalm = registry.isCalm && [...requests].every(({ url = '' }) => STANDING.test(url));
    // A cleaner of /tmp has taken the socket. Requests that are under way go on.
    if (inode() === undefined && restoreSocketFolder(socketFolder)) {
      server.close().listen(socket);
      ownInode = inode();
    }
    if (inode() !== ownInode || (succession.isDue() && isCalm)) {
      if (!registry.isIdle) {
        succession.handOver();
      }
      process.exit(0);
    }
    if (idleSeconds >= IDLE_SECONDS) {
      fs.rmSync(socketFolder, { recursive: true, force: true });
      process.exit(0);
    }
  }, 1000);
}
