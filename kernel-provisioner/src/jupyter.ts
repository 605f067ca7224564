import path from 'node:path';
import { UserError } from './util/errors';

/** One Jupyter installation. Only Python can work out its folders, so the shim passes them in. */
export interface Jupyter {
  python: string;
  sitePackages: string;
  /** The user's own first. */
  configDirs: string[];
  userConfigDir: string;
  dataDir: string;
  runtimeDir: string;
}

export function jupyterFromEnvironment(): Jupyter {
  const described = process.env.TETHER_JUPYTER;
  if (!described) {
    throw new UserError('Run this program as `jupyter tether`.');
  }
  return JSON.parse(described) as Jupyter;
}

export function profileFolder(configDir: string): string {
  return path.join(configDir, 'tether', 'profiles');
}

export function stateFolder(jupyter: Jupyter): string {
  return path.join(jupyter.dataDir, 'tether');
}
