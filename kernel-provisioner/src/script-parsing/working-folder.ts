/** The folder that a script is in at each line, against which its relative paths count. */
import path from 'node:path';

const isAbsolute = (text: string) => /^[/~$]/.test(text);

/** Follows a script's `cd` commands, so that its relative paths can be resolved. */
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

  get path(): string {
    return this.current ?? '.';
  }

  get ownPath(): string {
    return this.own ?? '.';
  }

  enter(folder = '~'): void {
    this.hasMoved = true;
    this.current = /\$\(|`|^-$/.test(folder) ? undefined : this.resolve(folder);
  }

  /** Gives the function that comes back here, as `popd` or the end of a subshell does. */
  mark(): () => void {
    const { current, hasMoved } = this;
    return () => Object.assign(this, { current, hasMoved });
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
