import fs from 'node:fs';
import type { Logger } from 'pino';
import type { ProfileView } from '../../../protocol/views';
import { profileFolder, type Jupyter } from '../jupyter';
import { messageOf } from '../util/errors';
import { installedEngines, loadProfiles, viewProfile } from './catalog';
import { profileFiles } from './find';
import { syncKernelspecs } from './kernelspecs';

const INTERVAL_MS = 1000;

function stamp(file: string): string {
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  return `${file} ${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
}

/** Keeps one Jupyter's kernelspecs in step with its profiles. It polls, since NFS sends no events. */
export class ProfileWatcher {
  private profiles: ProfileView[] = [];
  private specsRevision = '';
  private fault = '';
  private seen: string | undefined;
  private checking: Promise<void> | undefined;
  private readonly timer = setInterval(() => void this.check(), INTERVAL_MS);

  constructor(
    private readonly jupyter: Jupyter,
    private readonly log: Logger
  ) {
    void this.check();
  }

  async current(): Promise<{
    profiles: ProfileView[];
    specsRevision: string;
    profileFolder: string;
  }> {
    await this.checking;
    const { profiles, specsRevision } = this;
    return { profiles, specsRevision, profileFolder: profileFolder(this.jupyter.userConfigDir) };
  }

  dispose(): void {
    clearInterval(this.timer);
  }

  private check(): Promise<void> {
    this.checking ??= this.syncIfChanged()
      .catch((error: unknown) => this.complain(messageOf(error)))
      .finally(() => (this.checking = undefined));
    return this.checking;
  }

  /** The next check tries again, so the same fault is logged once. */
  private complain(fault: string): void {
    if (fault !== this.fault) {
      this.log.error(`Cannot write kernelspecs: ${(this.fault = fault)}`);
    }
  }

  private async syncIfChanged(): Promise<void> {
    const fingerprint = this.fingerprint();
    if (fingerprint === this.seen) {
      return;
    }
    const entries = loadProfiles(this.jupyter, await installedEngines(this.jupyter));
    this.profiles = entries.map(viewProfile);
    this.specsRevision = syncKernelspecs(this.jupyter, entries).revision;
    this.seen = fingerprint;
    this.fault = '';
  }

  /** Installing an engine touches site-packages, and brings a built-in profile. */
  private fingerprint(): string {
    const profiles = this.jupyter.configDirs.flatMap(dir => {
      try {
        return profileFiles(profileFolder(dir)).map(stamp);
      } catch (error) {
        return messageOf(error);
      }
    });
    return [...profiles, stamp(this.jupyter.sitePackages)].join('\n');
  }
}
