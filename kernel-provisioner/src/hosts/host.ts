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

/** What a failed command said, for the user. */
export function complaintOf(program: string, { code, stderr }: CommandResult): string {
  return (
    stderr.trim() ||
    (code === null ? `${program} gave no answer.` : `${program} exited with ${code}.`)
  );
}
