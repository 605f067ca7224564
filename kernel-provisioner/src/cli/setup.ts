import fs from 'node:fs';
import type { Written } from '../../../protocol/views';
import { MOST_BYTES } from '../features/import/text';
import { messageOf, UserError } from '../util/errors';
import { printJson } from './print';
import { call, thisCaller } from './service';

function print(written: Written, json?: boolean): void {
  if (json) {
    return printJson(written);
  }
  const [first] = written.profiles;
  written.profiles.forEach(({ file }) => console.log(`Wrote ${file}`));
  written.notes.forEach(note => console.log(`- ${note.replace(/\p{Cc}/gu, ' ')}`));
  if (first) {
    console.log(
      `\nA profile is a tile in the Launcher. To try it first: jupyter tether doctor ${first.name}`
    );
  }
}

/** `init`: writes profiles for the schedulers and environments at hand. */
export async function init({ ssh, json }: { ssh?: string; json?: boolean }): Promise<void> {
  print(await call('POST', '/init', { ...thisCaller(), host: ssh }), json);
}

async function readStart(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : fs.createReadStream(file)) {
      chunks.push(chunk as Buffer);
      if ((size += (chunk as Buffer).length) > MOST_BYTES) {
        break;
      }
    }
  } catch (error) {
    throw new UserError(`${file} cannot be read (${messageOf(error)}). Check its path.`);
  }
  return Buffer.concat(chunks);
}

/** `import`: makes a profile of a job script or of an engine's settings. */
export async function importFile(
  file: string,
  { name, json }: { name?: string; json?: boolean }
): Promise<void> {
  const content = (await readStart(file)).toString('base64');
  const fileName = file === '-' ? 'stdin' : file;
  print(await call('POST', '/import', { ...thisCaller(), fileName, content, name }), json);
}
