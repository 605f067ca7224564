import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { engines } from '../engines';
import { listFolder, readText, replaceFile } from '../util/files';
import type { Entry } from './resolve';
import type { Profile } from './schema';

const PREFIX = 'tether-';
const PROVISIONER = 'tether-provisioner';

function specFiles(profile: Profile): Record<string, string> {
  const spec = {
    argv: [],
    display_name: profile.display_name,
    language: 'python',
    interrupt_mode: 'signal',
    metadata: {
      debugger: true,
      kernel_provisioner: { provisioner_name: PROVISIONER, config: { profile: profile.name } }
    }
  };
  // The icon comes first: Jupyter lists the spec as soon as kernel.json is there.
  return {
    'logo-svg.svg': engines[profile.engine].icon,
    'kernel.json': JSON.stringify(spec, null, 2) + '\n'
  };
}

function isOurs(folder: string): boolean {
  return readText(path.join(folder, 'kernel.json'))?.includes(`"${PROVISIONER}"`) ?? false;
}

/** Makes the kernelspecs match the working profiles, and leaves all others alone. */
export function syncKernelspecs(
  dataDir: string,
  entries: Entry[]
): { names: string[]; revision: string } {
  const root = path.join(dataDir, 'kernels');
  const wanted = new Map(
    entries.flatMap(({ profile }) => (profile ? [[PREFIX + profile.name, specFiles(profile)]] : []))
  );
  for (const [name, files] of wanted) {
    fs.mkdirSync(path.join(root, name), { recursive: true });
    for (const [fileName, content] of Object.entries(files)) {
      const file = path.join(root, name, fileName);
      if (readText(file) !== content) {
        replaceFile(file, content, 0o644);
      }
    }
  }
  for (const name of listFolder(root)) {
    if (name.startsWith(PREFIX) && !wanted.has(name) && isOurs(path.join(root, name))) {
      fs.rmSync(path.join(root, name), { recursive: true, force: true });
    }
  }
  const revision = createHash('sha256')
    .update(JSON.stringify([...wanted]))
    .digest('hex');
  return { names: [...wanted.keys()], revision };
}
