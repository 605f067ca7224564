/** Finds the Jupyter installation that started this program, and Tether's folders in it. */
import path from 'node:path';
import { jupyter, type Jupyter } from '../../../protocol/requests';
import { UserError } from '../util/errors';

/** The Jupyter installation that `jupyter tether` has described in `TETHER_JUPYTER`. */
export function jupyterFromEnvironment(): Jupyter {
  const described = process.env.TETHER_JUPYTER;
  if (!described) {
    throw new UserError('Run this program as `jupyter tether`.');
  }
  return jupyter.parse(JSON.parse(described));
}

/** The folder of profiles in one of Jupyter's configuration folders. */
export function profileFolder(configDir: string): string {
  return path.join(configDir, 'tether', 'profiles');
}

/** The folder in which Tether keeps its records, logs and archives. */
export function stateFolder({ dataDir }: Jupyter): string {
  return path.join(dataDir, 'tether');
}
