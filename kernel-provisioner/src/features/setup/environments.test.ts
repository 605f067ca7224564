import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import type { Host } from '../../model/host';
import { findEnvironments } from './environments';

test('an environment whose Python is too old for the agent is passed over', async () => {
  const home = fs.mkdtempSync(`${os.tmpdir()}/tether-environments-`);
  for (const version of ['2.7', '3.8', '3.9', '3.13t']) {
    const prefix = `${home}/envs/${version}`;
    fs.mkdirSync(`${prefix}/lib/python${version}/site-packages/ipykernel`, { recursive: true });
    fs.mkdirSync(`${prefix}/bin`);
    fs.writeFileSync(`${prefix}/bin/python`, '', { mode: 0o755 });
    fs.writeFileSync(`${prefix}/pyvenv.cfg`, '');
  }
  const env = { HOME: home, PATH: '/usr/bin:/bin' };
  const run: Host['run'] = ([program, ...words]) =>
    Promise.resolve({ code: 0, stdout: String(execFileSync(program, words, { env })), stderr: '' });
  const found = await findEnvironments({ run } as Host, 'false', []);
  fs.rmSync(home, { recursive: true });
  expect(found.map(({ path }) => path)).toEqual([`${home}/envs/3.13t`, `${home}/envs/3.9`]);
});
