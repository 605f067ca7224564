import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Logs } from './files';

let folder: string;
beforeEach(() => (folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'))));
afterEach(() => fs.rmSync(folder, { recursive: true }));

test('a character that arrives in halves is read whole', () => {
  const logs = new Logs(folder);
  let text = '';
  let offset = 0;
  for (const byte of Buffer.from('aé✓🙂')) {
    logs.append('job', Buffer.of(byte));
    const chunk = logs.read('job', offset);
    text += chunk.text;
    offset = chunk.next;
  }
  expect(text).toBe('aé✓🙂');
});

test('the end of a long log starts at a whole line', () => {
  const logs = new Logs(folder);
  logs.append('job', 'a long line\n'.repeat(100_000));
  const { text, start, next } = logs.read('job');
  expect([text.slice(0, 12), start % 12, next]).toEqual(['a long line\n', 0, 1_200_000]);
});

test('sources come in reading order, and no other file can be read', () => {
  const logs = new Logs(folder);
  ['worker-10', 'engine', 'worker-2', 'job'].forEach(source => logs.append(source, ''));
  expect(logs.sources()).toEqual(['job', 'engine', 'worker-2', 'worker-10']);
  expect(() => logs.read(`../${path.basename(folder)}/job`)).toThrow('has no log');
});
