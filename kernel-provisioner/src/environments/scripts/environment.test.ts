import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Profile } from '../../model/profile';
import { environmentLines, HELPERS } from './environment';

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'));
afterAll(() => fs.rmSync(root, { recursive: true }));

for (const name of ['jupyter', 'base', 'other']) {
  fs.mkdirSync(`${root}/${name}/bin`, { recursive: true });
  for (const program of ['python', 'python3', 'pip']) {
    fs.writeFileSync(`${root}/${name}/bin/${program}`, '', { mode: 0o755 });
  }
}

/** Jupyter's venv is active over conda's base. Gives the interpreter, pip and PYTHONPATH. */
function outcome(settings: Profile['environment']): string[] {
  const jupyter = {
    executable: `${root}/jupyter/bin/python`,
    variables: { PYTHONPATH: '/site/lib' }
  };
  const show = 'echo "$tether_python|$(command -v pip)|$PYTHONPATH"';
  const input = [HELPERS, ...environmentLines(settings ?? {}, jupyter), show].join('\n');
  const env = { PATH: `${root}/jupyter/bin:${root}/base/bin`, CONDA_PREFIX: `${root}/base` };
  return execFileSync('/bin/bash', { input, env })
    .toString()
    .trim()
    .replaceAll(`${root}/`, '')
    .split('|');
}

test("by default it is Jupyter's Python, with the variables that it needs", () => {
  expect(outcome({ setup: 'true' })).toEqual([
    'jupyter/bin/python',
    'jupyter/bin/pip',
    '/site/lib'
  ]);
});

test.each<[string, Profile['environment']]>([
  ['python', { python: `${root}/other/bin/python` }],
  ['a PATH variable', { variables: { PATH: `${root}/other/bin` } }],
  ['setup that changes the PATH', { setup: `PATH=${root}/other/bin:$PATH` }],
  [
    'setup that activates as conda does',
    { setup: `CONDA_PREFIX=${root}/other PATH=\${PATH/base/other}` }
  ]
])('%s chooses the interpreter and its pip', (_, settings) => {
  expect(outcome(settings)).toEqual([
    expect.stringMatching(/^other\/bin\/python3?$/),
    'other/bin/pip',
    ''
  ]);
});

test('a shipped Python is used without its modules, and gives way to what setup activates', () => {
  const chosen = (settings: Profile['environment']) => {
    const shipment = { file: '', digest: '', size: 0, format: 'tar', root: 'base/' } as const;
    const lines = environmentLines(settings ?? {}, { executable: '', variables: {} }, shipment);
    const input = [HELPERS, `tether_shipped=${root}`, ...lines, 'echo "$tether_python"'].join('\n');
    return execFileSync('/bin/bash', { input, env: { PATH: '/usr/bin:/bin' } })
      .toString()
      .trim()
      .split('\n')
      .at(-1);
  };
  expect(chosen({ modules: ['only-on-the-edge'], setup: `PATH=${root}/other/bin:$PATH` })).toBe(
    `${root}/base/bin/python`
  );
  expect(chosen({ setup: `export VIRTUAL_ENV=${root}/other` })).toBe(`${root}/other/bin/python`);
});
