import { newJobName, uniquePartOf } from './job-name';

test.each([
  ['dask', 'dask-'],
  ['Données 2026 (copy)', 'donnees-2026-copy-'],
  ['2026 $(touch x)', 'n2026-touch-x-'],
  ['分析', ''],
  ['a very long name of a notebook', 'a-very-long-name-of-a-no-']
])('a job for %j is named %jtether-…', (label, start) => {
  const name = newJobName(label);
  expect(name).toBe(start + uniquePartOf(name)!);
  expect(newJobName(label)).not.toBe(name);
});
