import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { lock } from 'proper-lockfile';
import { callService } from '../api/client';
import type { Jupyter } from '../jupyter';
import { UserError } from '../util/errors';
import { apiSocket, createSocketFolder, knownSocketFolder, runtimeFile } from './place';

async function runningService(jupyter: Jupyter): Promise<string | undefined> {
  const folder = knownSocketFolder(jupyter);
  return (
    folder &&
    callService(apiSocket(folder), 'GET', '/').then(
      () => apiSocket(folder),
      () => undefined
    )
  );
}

async function start(jupyter: Jupyter): Promise<string> {
  const folder = knownSocketFolder(jupyter) ?? createSocketFolder(jupyter);
  const logFile = runtimeFile(jupyter, 'log');
  const log = fs.openSync(logFile, 'a', 0o600);
  const child = spawn(process.execPath, [process.argv[1], 'service', 'run', folder], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', log, log, 'ipc']
  });
  fs.closeSync(log);
  const [word] = (await Promise.race([once(child, 'message'), once(child, 'exit')])) as unknown[];
  if (word !== 'ready') {
    throw new UserError(`Tether's service did not start. The reason is in ${logFile}.`);
  }
  child.disconnect();
  child.unref();
  return apiSocket(folder);
}

/** The path of the service's socket. It starts the service if there is none. */
export async function ensureService(jupyter: Jupyter): Promise<string> {
  const running = await runningService(jupyter);
  if (running) {
    return running;
  }
  const retries = { retries: 300, minTimeout: 100, maxTimeout: 100 };
  const unlock = await lock(runtimeFile(jupyter, 'start'), { realpath: false, retries });
  try {
    return (await runningService(jupyter)) ?? (await start(jupyter));
  } finally {
    await unlock();
  }
}
