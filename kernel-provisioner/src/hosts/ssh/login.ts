/** One run of the system's ssh, from its start until the helper speaks. */
import { spawn } from 'node:child_process';
import { FailureError } from '../../model/failure';
import type { Environment } from '../../model/host';
import { isMissingProgram, throughEnv } from '../commands';
import { FIND_PYTHON, loginPrograms } from '../python-sources';
import { RemoteHelper } from './remote-helper';

const MARK = 'tether-remote-helper';
const SPARE_LINES = 100;
const TAIL_CHARACTERS = 2000;
/** Long enough for a password and a second factor. */
const LOGIN_MS = 5 * 60_000;

/** The user's shell may be csh, so this holds no newline and no "!". A login shell finds the scheduler. */
function remoteCommand(bytes: number): string {
  const boot = `import sys;print(sys.argv[1],flush=True);i=sys.stdin.buffer;any(x.strip() for x in i);exec(i.read(${bytes}))`;
  return `exec bash -lc 'exec "${FIND_PYTHON}" -IS -c "${boot}" ${MARK}'`;
}

/**
 * A failed login that is not tried again unasked. That could lock the account, or ring the user's
 * phone all night.
 */
export class PermanentLoginError extends FailureError {}

function loginErrorOf(destination: string, code: number | null, said: string): FailureError {
  const check = `See whether \`ssh ${destination}\` works in a terminal.`;
  if (isMissingProgram('ssh', { code, stdout: '', stderr: said })) {
    return new PermanentLoginError(
      'missing-package',
      `Jupyter's PATH has no "ssh". Install OpenSSH.`
    );
  }
  if (/Host key verification failed|HOST IDENTIFICATION HAS CHANGED/.test(said)) {
    return new PermanentLoginError(
      'auth',
      `ssh does not trust the key of ${destination}. ${check}`,
      said
    );
  }
  if (/Permission denied \(|Too many authentication failures/.test(said)) {
    return new PermanentLoginError('auth', `${destination} refused the login. ${check}`, said);
  }
  if (code !== null && code !== 255) {
    const message = `Tether could not start on ${destination}. It needs Bash and python3 there, 3.6 or later, and a ~/.bashrc and ~/.bash_profile that do not call exit or exec.`;
    return new PermanentLoginError('missing-package', message, said);
  }
  return new FailureError(
    'scheduler-unreachable',
    `ssh cannot reach ${destination}. ${check}`,
    said
  );
}

/** One run of `ssh`, from its questions to a running `RemoteHelper` on the login node. */
export class Login {
  /** Rejects with a `FailureError`. */
  readonly helper: Promise<RemoteHelper>;
  private said = '';
  private toldUpTo = 0;
  private fail: (refusal: FailureError) => void = () => undefined;

  constructor(destination: string, options: string[], environment: Environment) {
    const source = Buffer.from(loginPrograms['remote_helper.py']);
    const command = ['ssh', ...options, '--', destination, remoteCommand(source.length)];
    const ssh = spawn(...throughEnv(command), {
      env: environment,
      cwd: '/',
      // With no terminal, ssh puts its questions to SSH_ASKPASS.
      detached: true
    });
    const hangUp = () => {
      try {
        // A jump host has an ssh of its own.
        process.kill(-ssh.pid!, 'SIGTERM');
      } catch {
        // It has ended.
      }
    };
    ssh.stdin.on('error', () => undefined);
    // A start-up file that reads its input would wait for ever. Python skips the lines that are left.
    ssh.stdin.write('\n'.repeat(SPARE_LINES));
    ssh.stderr.on('data', (chunk: Buffer) => {
      this.said += this.said.length < 100 * TAIL_CHARACTERS ? chunk.toString() : '';
    });

    this.helper = new Promise((resolve, reject) => {
      let helper: RemoteHelper | undefined;
      const end = (code: number | null) =>
        this.fail(loginErrorOf(destination, code, this.said.slice(-TAIL_CHARACTERS).trim()));
      const timer = setTimeout(() => end(null), LOGIN_MS).unref();
      this.fail = refusal => {
        clearTimeout(timer);
        reject(refusal);
        helper?.close();
        hangUp();
      };
      const started = () => {
        clearTimeout(timer);
        resolve(helper!);
      };
      // A login script may print lines of its own first.
      let printed = '';
      const awaitMark = (chunk: Buffer) => {
        printed = (printed + chunk.toString()).slice(-TAIL_CHARACTERS);
        if (printed.endsWith(`${MARK}\n`)) {
          ssh.stdout.off('data', awaitMark);
          helper = new RemoteHelper(ssh.stdin, ssh.stdout, { started, closed: () => end(null) });
          ssh.stdin.write(`${MARK}\n`);
          ssh.stdin.write(source);
        }
      };
      ssh.stdout.on('data', awaitMark);
      ssh.on('error', () => end(null));
      // Its last words may come after its exit, and a master that persists holds its pipes open.
      ssh.on('close', end).on('exit', code => setTimeout(() => end(code), 500).unref());
    });
  }

  /** What ssh has said since the last call: a banner, a menu of second factors, or "try again". */
  news(): string {
    const news = this.said.slice(this.toldUpTo).slice(-TAIL_CHARACTERS);
    this.toldUpTo = this.said.length;
    return news.replaceAll('\r', '').trim();
  }

  giveUp(refusal: FailureError): void {
    this.fail(refusal);
  }
}
