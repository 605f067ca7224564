import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Logs } from './files';
import { MOST_MATCHES, searchLogs } from './search';
import { watchForRestarts } from './worker-restarts';

let folder: string;
let logs: Logs;
beforeEach(() => (logs = new Logs((folder = fs.mkdtempSync(path.join(os.tmpdir(), 'logs-'))))));
afterEach(() => fs.rmSync(folder, { recursive: true }));

const search = async (text: string, level: 'debug' | 'error' = 'debug') =>
  searchLogs(logs, { text, level, sources: await logs.sources() });

test('the same error on many workers is one match', async () => {
  for (let task = 0; task < 175; task++) {
    const lines = `INFO task ${task}\n\x1b[31mERROR\x1b[0m task ${task} broke\n\tat a.B.c(B.java:1)\n`;
    await logs.append(`worker-${1 + (task % 8)}`, lines);
  }
  expect((await search('', 'error')).matches).toMatchObject([
    { text: 'ERROR task 0 broke', source: 'worker-1', times: 175, workers: 8 }
  ]);
});

test.each(['plain', 'größer ✓', '日本語のログ'])(
  'a match among lines of %j is in the chunk that it names',
  async filler => {
    await logs.append(
      'kernel',
      `${`${filler.repeat(5)}\r\n`.repeat(30_000)}the NEEDLE (.*)\n${'x\n'.repeat(200_000)}`
    );
    const [{ offset }] = (await search('needle (.*)')).matches;
    expect((await logs.read('kernel', { offset })).text).toContain('the NEEDLE (.*)');
  }
);

test('a search says when it has left matches out', async () => {
  await logs.append(
    'job',
    Array.from({ length: MOST_MATCHES + 1 }, (_, n) => `${'x'.repeat(n + 1)}\n`).join('')
  );
  const { matches, isCut } = await search('x');
  expect([matches.length, isCut]).toEqual([MOST_MATCHES, true]);
});

test("a worker's restart is seen once, however its log is cut up", () => {
  const log = Buffer.from('a\nprocess killed by 9 here\nb\nprocess killed by 15\n');
  for (let size = 1; size <= log.length; size++) {
    const codes: number[] = [];
    const take = watchForRestarts(/killed by (?<signal>\d+)/, ({ code }) => codes.push(code));
    for (let at = 0; at < log.length; at += size) {
      take(log.subarray(at, at + size));
    }
    expect(codes).toEqual([-9, -15]);
  }
});
