import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { readJobOutput } from './job-output';

test("the job's output is emptied once it is long, and read on from its start", async () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tether-'));
  const file = path.join(folder, 'job.out');
  fs.appendFileSync(file, 'a line\n'.repeat(2_000_000));
  expect([(await readJobOutput(file, 0))?.read, fs.statSync(file).size]).toEqual([0, 0]);
  fs.appendFileSync(file, 'next\nhalf');
  expect(await readJobOutput(file, 0)).toEqual({ lines: Buffer.from('next\n'), read: 5 });
  fs.rmSync(folder, { recursive: true });
});
