import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { EXPIRY_MS, Lease } from './lease';

let root: string;
beforeEach(async () => (root = await fs.mkdtemp(path.join(os.tmpdir(), 'tether-'))));
afterEach(async () => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  await fs.rm(root, { recursive: true });
});

const takeNow = async (lease: Lease) => lease.take(await lease.inspect());

test('of two services that see the same lease, one gets the next, and the last one yields', async () => {
  const [first, second, third] = ['a', 'b', 'c'].map(name => new Lease(root, name));
  expect(await takeNow(first)).toBe(true);
  expect(await new Lease(root, 'a').inspect()).toEqual({
    number: 1,
    isOwn: true,
    hasExpired: false
  });

  const old = new Date(Date.now() - 10 * EXPIRY_MS);
  await fs.utimes(path.join(root, 'lease-1'), old, old);
  const [seen, seenByFirst] = [await second.inspect(), await first.inspect()];
  await first.renew();
  expect([seen.hasExpired, (await second.inspect()).hasExpired]).toEqual([true, false]);
  const taken = [await second.take(seen), await third.take(seen), await first.take(seenByFirst)];
  expect(taken).toEqual([true, false, false]);
  expect([await first.isLost(), await second.isLost()]).toEqual([true, false]);
});

test('a lease that cannot be written takes nothing from its owner', async () => {
  const [first, second] = ['a', 'b'].map(name => new Lease(root, name));
  await takeNow(first);
  jest.spyOn(fs, 'writeFile').mockImplementation(async file => {
    await (await fs.open(file as string, 'w')).close();
    throw new Error('ENOSPC');
  });
  await expect(takeNow(second)).rejects.toThrow('ENOSPC');
  expect([await first.isLost(), await fs.readdir(root)]).toEqual([false, ['lease-1']]);
});

test('the time that the home has hung does not count against the owner', async () => {
  const [first, second] = ['a', 'b'].map(name => new Lease(root, name));
  await takeNow(first);
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  const look = second.inspect();
  jest.advanceTimersByTime(5 * EXPIRY_MS);
  expect([(await look).hasExpired, (await second.inspect()).hasExpired]).toEqual([false, false]);
  jest.advanceTimersByTime(3 * EXPIRY_MS);
  expect((await second.inspect()).hasExpired).toBe(true);
});
