import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Logs, segmentBytes } from './files';

let folder: string;
beforeEach(() => (folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'))));
afterEach(() => fs.rmSync(folder, { recursive: true }));

test('a character that arrives in halves is read whole', async () => {
  const logs = new Logs(folder);
  let text = '';
  let offset = 0;
  for (const byte of Buffer.from('aé✓🙂')) {
    await logs.append('job', Buffer.of(byte));
    const chunk = await logs.read('job', { offset });
    text += chunk.text;
    offset = chunk.next;
  }
  expect(text).toBe('aé✓🙂');
});

test('the end of a long log starts at a whole line', async () => {
  const logs = new Logs(folder);
  await logs.append('job', 'a long line\n'.repeat(100_000));
  const { text, start, next } = await logs.read('job');
  expect([text.slice(0, 12), start % 12, next]).toEqual(['a long line\n', 0, 1_200_000]);
});

test('sources come in reading order, and no other file can be read', async () => {
  const logs = new Logs(folder);
  await Promise.all(
    ['worker-10', 'engine', 'worker-2', 'job'].map(source => logs.append(source, ''))
  );
  expect(await logs.sources()).toEqual(['job', 'engine', 'worker-2', 'worker-10']);
  await expect(logs.read(`../${path.basename(folder)}/job`)).rejects.toThrow('has no log');
});

test('a log keeps its start and its end, and says what it has dropped', async () => {
  const logs = new Logs(folder);
  const lines = Array.from({ length: 60_000 }, (_, n) => `${n} ${'é'.repeat(50)}\n`);
  for (let at = 0; at < lines.length; at += 7000) {
    await logs.append('worker-1', lines.slice(at, at + 7000).join(''));
  }
  let text = '';
  for (
    let chunk = await logs.read('worker-1', { offset: 0 });
    chunk.text;
    chunk = await logs.read('worker-1', { offset: chunk.next })
  ) {
    text += chunk.text;
  }
  const [start, end] = text.split('\n[Tether dropped 4 MiB here, to cap this log.]\n');
  const whole = lines.join('');
  expect([whole.startsWith(start.slice(0, -1)), whole.endsWith(end.slice(1))]).toEqual([
    true,
    true
  ]);
  expect(Math.floor(Buffer.byteLength(text) / segmentBytes('worker-1'))).toBe(2);
  expect((await logs.read('worker-1')).text.endsWith(lines.slice(-1000).join(''))).toBe(true);
  expect(await logs.sources()).toEqual(['worker-1']);

  let backwards = '';
  for (let before; before !== 0;) {
    const chunk = await logs.read('worker-1', { before, limit: 50_000 });
    [backwards, before] = [chunk.text + backwards, chunk.start];
  }
  expect(backwards.replaceAll('\ufffd', '')).toBe(text.replaceAll('\ufffd', ''));
});
