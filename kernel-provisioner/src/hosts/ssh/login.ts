/** One run of the system's ssh, from its start until the deputy speaks. */
import { spawn } from 'node:child_process';
import { Refusal } from '../../diagnosis/verdict';
import { FIND_PYTHON, loginPrograms } from '../../job/agent-files';
import type { Environment } from '../host';
import { Deputy } from './deputy';

const MARK = 'tether-deputy';
const SPARE_LINES = 100;
const TAIL_CHARACTERS = 2000;
/** Long enough for a password and a second factor. */
const LOGIN_MS = 5 * 60_000;

/** The user's shell may be csh, so this holds no newline and no "!". A login shell finds the scheduler. */
function remoteCommand(bytes: number): string {
  const boot = `import sys;print(sys.argv[1],flush=True);i=sys.stdin.buffer;any(x.strip() for x in i);exec(i.read(${bytes}))`;
  return `exec bash -lc 'exec "${FIND_PYTHON}" -IS -c "${boot}" ${MARK}'`;
}

/** Trying again by itself could lock the account, or ring the user's phone all night. */
export class LoginRefusal extends Refusal {}

function refusalOf(destination: string, code: number | null, said: string): Refusal {
  const check = `See whether \`ssh ${destination}\` works in a terminal.`;
  if (/Host key verification failed|HOST IDENTIFICATION HAS CHANGED/.test(said)) {
    return new LoginRefusal('auth', `ssh does not trust the key of ${destination}. ${check}`, said);
  }
  if (/Permission denied \(|Too many authentication failures/.test(said)) {
    return new LoginRefusal('auth', `${destination} refused the login. ${check}`, said);
  }
  if (code !== null && code !== 255) {
    const message = `Tether could not start on ${destination}. It needs Bash and python3 there, 3.6 or later, and a ~/.bashrc and ~/.bash_profile that do not call exit or exec.`;
    return new LoginRefusal('missing-package', message, said);
  }
  return new Refusal('scheduler-unreachable', `ssh cannot reach ${destination}. ${check}`, said);
}

export class Login {
  /** Rejects with a `Refusal`. */
  readonly deputy: Promise<Deputy>;
  private said = '';
  private toldUpTo = 0;
  private fail: (refusal: Refusal) => void = () => undefined;

  constructor(destination: string, options: string[], environment: Environment) {
    const source = Buffer.from(loginPrograms['remote_helper.py']);
    const ssh = spawn('ssh', [...options, '--', destination, remoteCommand(source.length)], {
      ...{ env: environment, cwd: '/' },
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

    this.deputy = new Promise((resolve, reject) => {
      let deputy: Deputy | undefined;
      const end = (code: number | null) =>
        this.fail(refusalOf(destination, code, this.said.slice(-TAIL_CHARACTERS).trim()));
      const timer = setTimeout(() => end(null), LOGIN_MS).unref();
      this.fail = refusal => {
        clearTimeout(timer);
        reject(refusal);
        deputy?.close();
        hangUp();
      };
      const started = () => {
        clearTimeout(timer);
        resolve(deputy!);
      };
      // A login script may print lines of its own first.
      let printed = '';
      const awaitMark = (chunk: Buffer) => {
        printed = (printed + chunk.toString()).slice(-TAIL_CHARACTERS);
        if (printed.endsWith(`${MARK}\n`)) {
          ssh.stdout.off('data', awaitMark);
          deputy = new Deputy(ssh.stdin, ssh.stdout, { started, closed: () => end(null) });
          ssh.stdin.write(`${MARK}\n`);
          ssh.stdin.write(source);
        }
      };
      ssh.stdout.on('data', awaitMark);
      ssh.on('error', () =>
        this.fail(
          new LoginRefusal('missing-package', `Jupyter's PATH has no "ssh". Install OpenSSH.`)
        )
      );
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

  giveUp(refusal: Refusal): void {
    this.fail(refusal);
  }
}
