import type { Host } from '../../model/host';

/** What `scontrol show` prints, on one line for each thing. It is empty if Slurm does not say. */
export function show(host: Host, ...what: string[]): Promise<string> {
  return host.run(['scontrol', '--oneliner', '--all', 'show', ...what]).then(
    ({ stdout }) => stdout,
    () => ''
  );
}

/** Whether one of the site's settings, in the text of `scontrol show config`, has this flag. */
export function hasFlag(config: string, setting: string, flag: string): boolean {
  return new RegExp(`^${setting} *=.*\\b${flag}\\b`, 'im').test(config);
}

/** The value of one field in a line of scontrol's. */
export function fieldOf(line: string, name: string): string | undefined {
  return new RegExp(`(?:^| )${name}=(\\S*)`).exec(line)?.[1];
}
