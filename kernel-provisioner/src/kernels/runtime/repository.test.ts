import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Story } from '../state/testing';
import { writeRecords } from '../store/records';
import { KernelFolders } from '../store/folders';
import { KEPT_COUNT, KEPT_MS, KernelRepository } from './repository';

let root: string;
let folders: KernelFolders;
let repository: KernelRepository;

beforeEach(() => {
  root = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'));
  folders = new KernelFolders(root);
  repository = new KernelRepository(folders, { of: jest.fn() }, new Map());
});
afterEach(() => {
  jest.useRealTimers();
  fs.rmSync(root, { recursive: true });
});

async function save(id: string, endedAt: number | null = null): Promise<string> {
  const folder = folders.folder(id);
  const { kernel, allocation } = new Story({}, id).records;
  fs.mkdirSync(folder.location, { recursive: true });
  await writeRecords(folders, { kernels: [kernel], allocation: { ...allocation, endedAt } });
  return folder.location;
}

test('old and surplus records are pruned, and no kernel that may live', async () => {
  const now = Date.now();
  const hours = 3600_000;
  await save('live');
  await save('old', now - KEPT_MS - 1);
  await repository.prune(now);
  expect(await folders.ids()).toEqual(['live']);
  await Promise.all(Array.from({ length: KEPT_COUNT + 1 }, (_, n) => save(`k${n}`, now - n)));
  await repository.prune(now);
  expect(await folders.ids()).toHaveLength(KEPT_COUNT + 2);
  await repository.prune(now + 2 * hours);
  expect(await folders.ids()).toHaveLength(KEPT_COUNT + 1);
  expect(await folders.ids()).not.toContain(`k${KEPT_COUNT}`);
}, 120_000);

describe.each(['record.json', 'allocation.json'])('%s', name => {
  test.each([
    ['cut short', (text: string) => text.slice(0, 100), `${name} is damaged`],
    ['empty', () => '', `${name} is damaged`],
    ['zeros', (text: string) => '\0'.repeat(text.length), `${name} is damaged`],
    ['null', () => 'null', `${name} is damaged`],
    ['of another shape', (text: string) => text.replace('"process', '"p'), `${name} is damaged`],
    ['later', (text: string) => text.replace('"version": 2', '"version": 3'), 'Upgrade this one']
  ])('that is %s is named, and the others are listed', async (_, spoil, words) => {
    await save('whole');
    const file = path.join(await save('spoilt'), name);
    fs.writeFileSync(file, spoil(fs.readFileSync(file, 'utf8')));
    expect((await repository.view('spoilt'))?.message).toContain(words);
    expect(await repository.views()).toHaveLength(2);
    expect((await repository.unended()).map(({ kernel }) => kernel.id)).toEqual(['whole']);
  });
});

test('a folder that cannot be entered is named, and keeps no other from being read', async () => {
  await save('whole');
  fs.symlinkSync('loop', folders.folder('loop').location);
  expect((await repository.unended()).map(({ kernel }) => kernel.id)).toEqual(['whole']);
  expect((await repository.view('loop'))?.message).toContain('ELOOP');
  await repository.prune(Date.now());
  expect(await folders.ids()).toEqual(['loop', 'whole']);
});

test('while the home hangs, a listing gives what was last read', async () => {
  await save('known');
  await repository.views();
  jest.useFakeTimers();
  folders.ids = () => new Promise(() => undefined);
  const views = repository.views();
  await jest.runAllTimersAsync();
  expect((await views).map(({ id }) => id)).toEqual(['known']);
});
