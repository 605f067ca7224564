import { deflateSync } from 'node:zlib';
import type { Endpoint } from '../link/listener';
import type { Profile } from '../profiles/schema';
import { quote, quotePath } from '../util/shell';
import { environmentLines, HELPERS, type JupyterPython } from './environment';

/** What an agent needs to find its service and prove itself. */
export interface Credentials {
  kernel: string;
  submission: string;
  secret: string;
  certificate: string;
  endpoint: Endpoint;
  /** Where a service writes its endpoint when it takes the kernel over. */
  endpointFile: string;
}

export interface NodeScriptParts {
  profile: Profile;
  /** The notebook's folder. */
  cwd: string;
  jupyterPython: JupyterPython;
  credentials: Credentials;
  agentFiles: Record<string, string>;
}

/** The script that each node runs. The agent and its secret travel inside it, and never in argv. */
export function nodeScript({
  profile,
  cwd,
  jupyterPython,
  credentials,
  agentFiles
}: NodeScriptParts): string {
  const { 'bootstrap.py': bootstrap, ...files } = agentFiles;
  const parcel = { files, settings: { ...credentials, interface: profile.interface ?? null } };
  const facts = ['job', 'index', 'peers', 'cores', 'memory'].map(fact => `"$tether_${fact}"`);
  const scratch = profile.scratch ? quotePath(profile.scratch) : '""';
  return [
    HELPERS,
    'tether_main() {',
    `cd ${quote(cwd)} 2>/dev/null || cd || cd /`,
    ...environmentLines(profile.environment ?? {}, jupyterPython),
    `exec "$tether_python" -c ${quote(bootstrap)} "$1" ${facts.join(' ')} ${scratch} \\`,
    `  3<<<${deflateSync(JSON.stringify(parcel)).toString('base64')}`,
    '}',
    // Bash reads this script from its input, which the user's commands must not eat.
    'tether_main "$1" </dev/null',
    ''
  ].join('\n');
}
