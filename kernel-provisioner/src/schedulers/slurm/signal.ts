/** sbatch's `--signal`, which asks for a warning before the time limit. */

const VALUE = /^(?:([BR]*):)?(?:SIG)?(\w+)(@\d+)?$/i;

/** The signal that a profile asks Slurm to send before the time limit. */
export interface WarningSignal {
  /** A name without `SIG`, or a number. */
  signal: string;
  /** Whether it was meant for the steps that the user starts with srun. */
  isForSteps: boolean;
}

/**
 * Finds `--signal` among the options, and adds `B:` to it. The kernel is part of the batch step,
 * which Slurm signals only with that flag. The job script passes the signal on.
 */
export function takeSignalOption(given: string[]): { options: string[]; warning?: WarningSignal } {
  let warning: WarningSignal | undefined;
  const options = given.map((option, index) => {
    const name = option.startsWith('--signal=') ? '--signal=' : '';
    const match =
      (name || given[index - 1] === '--signal') && VALUE.exec(option.slice(name.length));
    if (!match) {
      return option;
    }
    const [, flags = '', signal, time = ''] = match;
    warning = { signal: signal.toUpperCase(), isForSteps: !/B/i.test(flags) };
    return `${name}${/R/i.test(flags) ? 'R' : ''}B:${warning.signal}${time}`;
  });
  return { options, warning };
}
