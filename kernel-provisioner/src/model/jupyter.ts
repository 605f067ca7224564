import path from 'node:path';
import { jupyter, type Jupyter } from '../../../protocol/requests';
import { UserError } from '../util/errors';

export function jupyterFromEnvironment(): Jupyter {
  const described = process.env.TETHER_JUPYTER;
  if (!described) {
    throw new UserError('Run this program as `jupyter tether`.');
  }
  return jupyter.parse(JSON.parse(described));
}

export function profileFolder(configDir: string): string {
  return path.join(configDir, 'tether', 'profiles');
}

export function stateFolder({ dataDir }: Jupyter): string {
  return path.join(dataDir, 'tether');
}
