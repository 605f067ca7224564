/** Loads all the profiles of a Jupyter installation, and picks one by name. */
import { execa } from 'execa';
import { DEFAULT_ENGINE, LOCAL_SCHEDULER } from '../../../protocol/names';
import type { Jupyter } from '../../../protocol/requests';
import type { ProfileView } from '../../../protocol/views';
import { throughEnv } from '../hosts/commands';
import { profileFolder } from '../model/jupyter';
import type { Profile } from '../model/profile';
import { engineNames, engines } from '../plugins';
import { NotFoundError, UserError } from '../util/errors';
import { suggest } from '../util/suggest';
import { currentJobProfiles } from './borrowed-job';
import { builtIn, profileName, readFolder, type ProfileDefinition } from './find';
import { formatProblem } from './read';
import { resolveAll, type ResolvedProfile } from './resolve';

const LIST_MODULES =
  'import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if u.find_spec(m)))';

/** The engines that Jupyter's own Python can run. */
export async function installedEngines(jupyter: Jupyter): Promise<string[]> {
  const modules = engineNames.map(name => engines[name].module);
  const { stdout } = await execa(...throughEnv([jupyter.python, '-c', LIST_MODULES, ...modules]), {
    cwd: '/',
    reject: false
  });
  const found = (stdout ?? '').split(' ');
  return engineNames.filter(name => found.includes(engines[name].module));
}

function localProfile(engine: string): ProfileDefinition {
  return builtIn(engine === DEFAULT_ENGINE ? LOCAL_SCHEDULER : `${LOCAL_SCHEDULER}-${engine}`, {
    display_name: `${engines[engine].label} (local)`,
    scheduler: LOCAL_SCHEDULER,
    engine
  });
}

/** Every profile in Jupyter's configuration folders, and a local one for each installed engine. */
export async function loadProfiles(
  jupyter: Jupyter,
  installed: string[],
  more: ProfileDefinition[] = []
): Promise<ResolvedProfile[]> {
  const found = [...new Set(jupyter.configDirs)].map(async dir =>
    (await readFolder(profileFolder(dir))).map(source => ({
      ...source,
      isFromSiteFolder: dir !== jupyter.userConfigDir
    }))
  );
  return resolveAll([
    ...(await Promise.all(found)).flat(),
    ...installed.map(localProfile),
    ...more
  ]);
}

/**
 * The profile of that name. Throws a `UserError` if there is none, or it has a problem. Every engine
 * counts as installed, which spares a run of Python: one that is missing is named when the job starts.
 */
export async function loadProfile(jupyter: Jupyter, name: string): Promise<Profile> {
  const inJob = currentJobProfiles(engineNames).filter(each => each.name === name);
  return pickProfile(await loadProfiles(jupyter, engineNames, inJob), name);
}

/**
 * Picks a profile by name from those loaded. Throws a `UserError` if there is none, or it has a
 * problem.
 */
export function pickProfile(entries: ResolvedProfile[], name: string): Profile {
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

/** What the panel and `jupyter tether profiles` show of a profile. */
export function viewProfile({ name, file, profile, problems }: ResolvedProfile): ProfileView {
  return {
    name,
    file,
    displayName: profile?.display_name ?? name,
    scheduler: profile?.scheduler ?? null,
    engine: profile?.engine ?? null,
    problems
  };
}
