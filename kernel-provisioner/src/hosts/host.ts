import { execa } from 'execa';
import { UserError } from '../util/errors';

export type Environment = Record<string, string>;

export interface CommandResult {
  /** Null if the command was killed or timed out, so that its effect is not known. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Where a scheduler's commands run. Schedulers reach the outside world through nothing else. */
export interface Host {
  /** Throws a `UserError` only if the command could not be started. */
  run(command: string[], options?: { input?: string; env?: Environment }): Promise<CommandResult>;
}

const TIMEOUT_MS = 90_000;

/** This machine, where commands see `environment` and nothing of the service's own. */
export function thisHost(environment: Environment): Host {
  return {
    async run([program, ...args], { input = '', env } = {}) {
      const result = await execa(program, args, {
        input,
        env: { ...environment, ...env },
        extendEnv: false,
        cwd: '/',
        timeout: TIMEOUT_MS,
        reject: false
      });
      if (result.code === 'ENOENT' || result.code === 'EACCES') {
        throw new UserError(
          `There is no "${program}" on Jupyter's PATH. Run Jupyter on a host where that command works.`
        );
      }
      return { code: result.exitCode ?? null, stdout: result.stdout, stderr: result.stderr };
    }
  };
}

/** What a failed command said, for the user. */
export function complaintOf(program: string, { code, stderr }: CommandResult): string {
  return (
    stderr.trim() ||
    (code === null ? `${program} gave no answer.` : `${program} exited with ${code}.`)
  );
}
