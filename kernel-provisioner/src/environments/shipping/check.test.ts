/** Archives made by the real tar and by Python's zipfile. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { checkContents } from './check';
import { readContents } from './read-archive';

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'));
afterAll(() => fs.rmSync(root, { recursive: true }));

const PACKAGES = 'lib/python3.11/site-packages';
const ENVIRONMENT = `mkdir -p env/bin env/${PACKAGES}/ipykernel && cd env
seq 3000 > bin/python3.11 && ln -s python3.11 bin/python && touch ${PACKAGES}/ipykernel/__init__.py`;
const TAR = 'tar -czf ../archive .';
const zip = (more = 'pass') => `python3 -c "
import os, zipfile
with zipfile.ZipFile('../archive', 'w') as z:
    [z.write(os.path.join(d, f)) for d, _, files in os.walk('.') for f in files]
    ${more}"`;

function make(commands: string): string {
  const cwd = fs.mkdtempSync(`${root}/`);
  execFileSync('bash', ['-ec', `${ENVIRONMENT}\n${commands}`], { cwd, stdio: 'pipe' });
  return `${cwd}/archive`;
}

const check = async (file: string) => checkContents(await readContents(file));

test.each([
  ['a tar.gz', TAR, ''],
  ['a plain tar', 'tar -cf ../archive *', ''],
  ['a folder around it all', 'tar -C .. -czf ../archive env', 'env/'],
  ['a zip whose links were followed', zip(), ''],
  [
    "a venv's link to the nodes' Python",
    `ln -sf /usr/bin/python3 bin/python; ln -s lib lib64; ${TAR}`,
    ''
  ],
  ['links that go up and stay inside', `ln -s ../bin/python lib/python; ${TAR}`, ''],
  ['dots within a name, and long names', `touch a..b ..c "é ${'n'.repeat(200)}"; ${TAR}`, ''],
  ['hard links', `ln bin/python3.11 bin/python3; ${TAR}`, ''],
  ['a short script', `echo 'exec python' > bin/py; ${TAR}`, '']
])('it takes %s', async (_, commands, expectedRoot) => {
  expect(await check(make(commands))).toEqual({ root: expectedRoot, packages: ['ipykernel'] });
});

test.each([
  ['touch ../x; tar -czPf ../archive . ../x', /entry \.\.\/x points outside.*Pack it again/],
  ['tar -czPf ../archive . "$PWD/bin/python3.11"', /entry \/.*python3\.11 points outside/],
  [zip("z.writestr('lib/../../x', '')"), /entry lib\/\.\.\/\.\.\/x points outside/],
  [
    'mkdir ../out; touch ../out/x; ln -s ../out way; tar -czf ../archive . way/x',
    /entry way\/x lies behind a link/
  ],
  [`ln -s b a; ln -s a b; ${TAR}`, /link [ab] → [ab] is a loop\. Remove it/],
  [`ln -s self self; ${TAR}`, /link self → self is a loop/],
  [`ln -s .. ${PACKAGES}/up; ${TAR}`, /site-packages\/up → \.\. is a loop/],
  [
    zip("i = zipfile.ZipInfo('lib64'); i.external_attr = 0o120777 << 16; z.writestr(i, 'lib')"),
    /entry lib64 is a link, and a zip loses its links.*\.tar\.gz/
  ],
  [
    `rm bin/python; printf python3.11 > bin/python; ${zip()}`,
    /lost its links: bin\/python is a text file/
  ],
  [
    `seq 200 > lib/libz.so.1; printf libz.so.1 > lib/libz.so; ${TAR}`,
    /lost its links: lib\/libz\.so /
  ],
  [`${zip()}; truncate -s -40 ../archive`, /truncated or damaged.*pack it again/],
  [`rm bin/*; ${TAR}`, /no bin\/python\. Pack/],
  [`rm bin/python3.11; ${TAR}`, /link bin\/python → python3\.11 leads to no Python/],
  [`ln -sf ../../base/python bin/python; ${TAR}`, /leads to no Python/],
  [
    `rm -r ${PACKAGES}/ipykernel; ${TAR}`,
    /no lib\/python3\.\*\/site-packages\/ipykernel\. Install/
  ],
  [
    `${TAR}; python3 -c "import bz2; open('../archive', 'wb').write(bz2.compress(b'x'))"`,
    /a bzip2 file/
  ],
  ['echo "<html>Not found" > ../archive', /not an archive/],
  ['echo text | gzip > ../archive', /truncated or damaged/],
  ['touch ../archive', /It is empty/]
])('it refuses: %s', async (commands, words) => {
  await expect(check(make(commands))).rejects.toMatchObject({
    cause: 'bad-archive',
    message: expect.stringMatching(words)
  });
});

test.each(['tar -b 1 -czf', 'tar -b 1 -cf'])('no cut of `%s` passes', async command => {
  const file = make(`${command} ../archive bin/python lib bin/python3.11`);
  const whole = fs.readFileSync(file);
  expect((await readContents(file)).digest).toBe(createHash('sha256').update(whole).digest('hex'));
  const content = command.endsWith('zf') ? whole.length : whole.length - 1024;
  const anywhere = fc.integer({ min: 0, max: content - 1 });
  const cuts = fc.oneof(
    anywhere,
    anywhere.map(length => length - (length % 512))
  );
  await fc.assert(
    fc.asyncProperty(cuts, async length => {
      fs.writeFileSync(file, whole.subarray(0, length));
      await expect(check(file)).rejects.toMatchObject({ cause: 'bad-archive' });
    }),
    { seed: 3, numRuns: 80 }
  );
});
