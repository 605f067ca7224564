import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { journalFiles } from './files';
import { JournalReader } from './reader';

const line = (header: object, payload?: unknown) =>
  `${JSON.stringify(header)}\t${payload === undefined ? '' : JSON.stringify(payload)}\n`;
const start = (generation: number, journal = 1) => line({ journal, generation });
const batch = (revision: number, text: string) =>
  line({ id: 'a', put: 1, type: 'stream', revision }, { name: 'stdout', text }) +
  line({ id: 'a', revision, fields: { state: 'running' } });

const textsOf = (reader: JournalReader) =>
  reader.use(({ entries, output }) =>
    Promise.all(entries.map(async ({ parts }) => (await output(parts.get(1)!)).text))
  );

let folder: string;
beforeEach(async () => (folder = await fs.mkdtemp(path.join(os.tmpdir(), 'journal-'))));
afterEach(() => fs.rm(folder, { recursive: true }));

test('a copy that ends at any byte shows its whole batches, and the rest once that has come', async () => {
  const [first, second] = [start(1) + batch(1, 'one'), batch(2, 'two\té')];
  const whole = Buffer.from(first + second);
  const { copy } = journalFiles(folder);
  for (let end = 0; end < whole.length; end++) {
    const reader = new JournalReader(folder);
    await fs.writeFile(copy, whole.subarray(0, end));
    expect(await textsOf(reader)).toEqual(end < first.length ? [] : ['one']);
    await fs.appendFile(copy, whole.subarray(end));
    expect(await textsOf(reader)).toEqual(['two\té']);
  }
});

test('the copy that goes furthest is read, whether the service or the node has stored it', async () => {
  const { copy, fromNode } = journalFiles(folder);
  const reader = new JournalReader(folder);
  await fs.writeFile(copy, start(1) + batch(1, 'one'));
  await fs.writeFile(fromNode, start(1) + batch(1, 'one') + batch(2, 'two'));
  expect(await textsOf(reader)).toEqual(['two']);
  await fs.writeFile(copy, start(2) + batch(3, 'three'));
  expect(await textsOf(reader)).toEqual(['three']);
});

test('a later format is refused by name', async () => {
  await fs.writeFile(journalFiles(folder).copy, start(1, 2));
  await expect(textsOf(new JournalReader(folder))).rejects.toThrow('a later version of Tether');
});
