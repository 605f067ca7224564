/** What the Hadoop client's configuration says, and where Tether keeps files on the cluster. */
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { FailureError } from '../../model/failure';
import type { Host } from '../../model/host';
import { ask, retireBridge } from './bridge';

export interface Site {
  user: string;
  isSecure: boolean;
  /** The folder that holds yarn-site.xml. */
  configuration: string;
  /** The web address of each ResourceManager. */
  managers: string[];
  /** Archives, by digest. They stay. */
  cache: string;
  /** One application's own files, which go when it ends. */
  staging(tag: string): string;
}

const sites = new WeakMap<Host, Site>();

export async function siteOf(host: Host): Promise<Site> {
  const known = sites.get(host);
  if (known) {
    return known;
  }
  const [{ user = '', secure, folder, configuration = '', managers = '' }] = await ask(
    host,
    'site'
  );
  if (!configuration.startsWith('file:')) {
    throw new FailureError(
      'scheduler-unreachable',
      'The Hadoop client has no yarn-site.xml. Set HADOOP_CONF_DIR before you start Jupyter.'
    );
  }
  const site = {
    user,
    isSecure: secure === 'true',
    configuration: path.dirname(fileURLToPath(configuration)),
    managers: managers.split(' '),
    cache: `${folder}/cache`,
    staging: (tag: string) => `${folder}/staging/${tag}`
  };
  sites.set(host, site);
  return site;
}

/** A JVM keeps its login, and the user may have run kinit as another since. */
export async function renewSite(host: Host): Promise<void> {
  if (sites.get(host)?.isSecure !== false) {
    sites.delete(host);
    retireBridge(host);
  }
  await siteOf(host);
}
