import { profileWith } from '../kernels/state/testing';
import type { Profile } from '../model/profile';
import { hintFor } from '.';

const HEAP = 'java.lang.OutOfMemoryError: Java heap space';
const KILLED = 'Container killed by YARN for exceeding memory limits';
const SPARK = { engine: 'spark' };
const ON_YARN = { engine: 'spark', scheduler: 'yarn' };

test.each<[Partial<Profile> | undefined, 'worker' | 'kernel', string, string]>([
  [undefined, 'worker', KILLED, '"spark.executor.memoryOverhead"'],
  [undefined, 'worker', HEAP, '"workers.memory"'],
  [undefined, 'kernel', HEAP, '"spark.driver.memory"'],
  [undefined, 'kernel', 'Killed', '"memory"'],
  [ON_YARN, 'worker', 'Killed', '"spark.executor.memoryOverhead"'],
  [ON_YARN, 'worker', HEAP, '"workers.memory"'],
  [SPARK, 'worker', 'Killed', '"workers.memory"'],
  [{ ...SPARK, spark: { conf: { 'spark.executor.memory': '2g' } } }, 'worker', HEAP, 'above 2g'],
  [SPARK, 'kernel', HEAP, '"spark.driver.memory"'],
  [{ engine: 'dask' }, 'kernel', HEAP, '"memory"'],
  [{ scheduler: 'local' }, 'kernel', 'Killed', 'The whole machine']
])('with %j, a %s that says %s is told of %s', (settings, subject, evidence, words) => {
  const profile = settings && profileWith(settings);
  expect(hintFor('out-of-memory', { profile, subject, evidence })).toContain(words);
});

test.each([
  ['slurm', '`sinfo -s` lists', '`squeue` answers'],
  ['lsf', '`bqueues` lists', 'own commands answer'],
  ['local', 'the scheduler lists', 'own commands answer']
])('hints name the commands of %s', (scheduler, queues, status) => {
  const profile = profileWith({ scheduler });
  expect(hintFor('bad-partition', { profile })).toContain(queues);
  expect(hintFor('scheduler-unreachable', { profile })).toContain(status);
});
