import fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { quote, quotePath } from './shell';

function wordsOf(written: string[]): string[] {
  const options = {
    env: { HOME: '/home/a b', USER: 'me' },
    input: `printf '%s\\0' ${written.join(' ')}`
  };
  return execFileSync('/bin/bash', options).toString().split('\0').slice(0, -1);
}

test('bash reads any quoted text back as it was', () => {
  const unit = fc.constantFrom(...'\'"\\$`(){}*;&|!#~ \n\ta-é');
  const texts = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 });
  expect(wordsOf(texts.map(quote))).toEqual(texts);
});

test('in a path, only ~ and variables expand', () => {
  const paths = ['~/env', '/local/$USER/${USER}x', '/a/~/$(echo x)/`echo y`/${USER:-z}'];
  expect(wordsOf(paths.map(quotePath))).toEqual(['/home/a b/env', '/local/me/mex', paths[2]]);
});
