import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { quote } from '../../util/shell';
import { loginFunction, PASS_ON_TERM, SCRIPT_FD } from './login';

function start(script: string) {
  const wrapper = `${loginFunction([`trap ${quote(PASS_ON_TERM)} TERM`])}tether_login ${SCRIPT_FD}<<<${quote(script)}`;
  return spawn('bash', ['-c', wrapper], {
    detached: true,
    env: { PATH: process.env.PATH, HOME: '/nonexistent' }
  });
}

test.each([0, 82, 255])('the status %d is passed on', async status => {
  expect((await once(start(`exit ${status}`), 'exit'))[0]).toBe(status);
});

test('a signal to the whole job is told by its status, whichever process it reaches first', async () => {
  const statuses = new Set();
  for (let round = 0; round < 15; round++) {
    const job = start('echo ready; exec sleep 60');
    await once(job.stdout, 'data');
    process.kill(-job.pid!, 'SIGTERM');
    statuses.add((await once(job, 'exit'))[0]);
  }
  expect([...statuses]).toEqual([143]);
}, 60_000);

test('a signal to the outer shell alone reaches the script', async () => {
  const job = start("trap 'exit 9' TERM; echo ready; while sleep 0.05; do :; done");
  await once(job.stdout, 'data');
  job.kill('SIGTERM');
  expect((await once(job, 'exit'))[0]).toBe(9);
});
