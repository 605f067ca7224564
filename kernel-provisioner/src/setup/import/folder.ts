/** The folder that a script is in at each line, against which its relative paths count. */
import path from 'node:path';
import { SUBMIT_FOLDERS } from '../../job/environment';

const OWN_FOLDER = /^\$\(\s*dirname\b.*\$(0|\{0\}|\{?BASH_SOURCE)/;

const isAbsolute = (text: string) => /^[/~$]/.test(text);

export class WorkingFolder {
  /** Undefined where it is not known, so that a path stays relative to the notebook's folder. */
  private current: string | undefined;
  private hasMoved = false;

  /** `own` is the folder of the script, from which it is taken to be submitted. */
  constructor(
    private readonly own?: string,
    private readonly exists: (file: string) => boolean = () => false
  ) {
    this.current = own;
  }

  get variables(): Record<string, string> {
    return Object.fromEntries(SUBMIT_FOLDERS.map(name => [name, this.own ?? '.']));
  }

  get path(): string {
    return this.current ?? '.';
  }

  enter(folder = '~'): void {
    this.hasMoved = true;
    if (OWN_FOLDER.test(folder)) {
      this.current = this.own;
    } else {
      this.current = /\$\(|`|^-$/.test(folder) ? undefined : this.resolve(folder);
    }
  }

  /** A script may have been copied from elsewhere. So its own folder counts only for what is there. */
  resolve(file: string): string {
    if (isAbsolute(file) || this.current === undefined) {
      return file;
    }
    const [, root, rest] = /^([~$][^/]*)?(.*)/s.exec(this.current)!;
    // A leading ~ or $NAME may stand for any number of folders, so ".." must not cancel it.
    const joined = root ? `${root}/${path.join('.', rest, file)}` : path.join(rest, file);
    return this.hasMoved || this.exists(joined) ? joined.replace(/(.)\/\.?$/, '$1') : file;
  }
}
