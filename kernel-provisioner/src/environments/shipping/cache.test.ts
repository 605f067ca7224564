import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ArchiveFolder } from './cache';
import { digestOf, listFiles, stampOf } from './digest';

let root: string;
beforeEach(() => (root = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'))));
afterEach(() => fs.rmSync(root, { recursive: true }));

const write = (draft: string) => fs.promises.writeFile(draft, 'packed');

test('two launches at once pack once', async () => {
  const cache = new ArchiveFolder(root, async () => []);
  const make = jest.fn(write);
  const [first, second] = await Promise.all([
    cache.obtain('a', 'x', make),
    cache.obtain('a', 'x', make)
  ]);
  expect([make.mock.calls.length, second]).toEqual([1, first]);
});

test('a pack that fails leaves nothing, and the next is tried afresh', async () => {
  const cache = new ArchiveFolder(root, async () => []);
  const failing = cache.obtain('a', 'x', draft =>
    write(draft).then(() => Promise.reject(new Error('full')))
  );
  await expect(failing).rejects.toThrow('full');
  expect(fs.readdirSync(`${root}/packed/a`)).toEqual([]);
  expect(fs.readFileSync(await cache.obtain('a', 'x', write), 'utf8')).toBe('packed');
});

test('old archives go, unless a kernel still needs them', async () => {
  const cache = new ArchiveFolder(root, async () => [`${root}/packed/1/x`]);
  for (const number of [1, 2, 3, 4, 5, 6, 7]) {
    await cache.obtain(String(number), 'x', write);
    fs.utimesSync(`${root}/packed/${number}`, number, number);
  }
  expect(fs.readdirSync(`${root}/packed`).sort()).toEqual(['1', '4', '5', '6', '7']);
});

test('a digest follows content and links, and not times or bytecode', async () => {
  const look = async () => {
    const files = await listFiles(root);
    return [stampOf(files), await digestOf(root, files, {})];
  };
  fs.writeFileSync(`${root}/module.py`, 'a = 1');
  const [stamp, digest] = await look();
  fs.mkdirSync(`${root}/__pycache__`);
  fs.writeFileSync(`${root}/__pycache__/module.pyc`, '');
  expect(await look()).toEqual([stamp, digest]);
  fs.utimesSync(`${root}/module.py`, 1, 1);
  expect(await look()).toEqual([expect.not.stringMatching(stamp), digest]);

  // Some installers give every file the same time.
  const [before] = await look();
  fs.rmSync(`${root}/module.py`);
  fs.writeFileSync(`${root}/module.py`, 'a = 2');
  fs.utimesSync(`${root}/module.py`, 1, 1);
  const [after, edited] = await look();
  expect([after === before, edited === digest]).toEqual([false, false]);
  fs.symlinkSync('module.py', `${root}/link`);
  expect((await look())[1]).not.toBe(edited);
});
