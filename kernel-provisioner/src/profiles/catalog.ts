import { execa } from 'execa';
import type { ProfileView } from '../../../protocol/views';
import { engineNames, engines, type EngineName } from '../engines';
import { profileFolder, type Jupyter } from '../jupyter';
import { NotFoundError, UserError } from '../util/errors';
import { suggest } from '../util/suggest';
import { builtIn, profileName, readFolder, type Source } from './find';
import { formatProblem } from './read';
import { resolveAll, type Entry } from './resolve';
import type { Profile } from './schema';

const LIST_MODULES =
  'import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if u.find_spec(m)))';

/** The engines that Jupyter's own Python can run. */
export async function installedEngines(jupyter: Jupyter): Promise<EngineName[]> {
  const modules = engineNames.map(name => engines[name].module);
  const { stdout } = await execa(jupyter.python, ['-c', LIST_MODULES, ...modules], {
    cwd: '/',
    reject: false
  });
  const found = (stdout ?? '').split(' ');
  return engineNames.filter(name => found.includes(engines[name].module));
}

function localProfile(engine: EngineName): Source {
  return builtIn(engine === 'none' ? 'local' : `local-${engine}`, {
    display_name: `${engines[engine].label} (local)`,
    scheduler: 'local',
    engine
  });
}

export function loadProfiles(jupyter: Jupyter, installed: EngineName[]): Entry[] {
  const found = [...new Set(jupyter.configDirs)].flatMap(dir =>
    readFolder(profileFolder(dir)).map(source => ({
      ...source,
      isSites: dir !== jupyter.userConfigDir
    }))
  );
  return resolveAll([...found, ...installed.map(localProfile)]);
}

export function pickProfile(entries: Entry[], name: string): Profile {
  const entry = entries.find(candidate => candidate.name === profileName(name));
  if (!entry) {
    const names = entries.map(candidate => candidate.name);
    throw new NotFoundError(`There is no profile "${name}". ${suggest(name, names)}`);
  }
  if (!entry.profile) {
    throw new UserError(
      entry.problems.map(formatProblem).join('\n') ||
        `"${name}" names no scheduler, so it serves only as a base for other profiles.`
    );
  }
  return entry.profile;
}

export function viewProfile({ name, file, profile, problems }: Entry): ProfileView {
  return {
    name,
    file,
    displayName: profile?.display_name ?? name,
    scheduler: profile?.scheduler ?? null,
    engine: profile?.engine ?? null,
    problems
  };
}
