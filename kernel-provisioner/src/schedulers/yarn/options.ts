import type { KeyProblem, Profile } from '../../model/profile';

const OPTION = /^--(?:node-label[= ]+(?<label>\S+)|priority[= ]+(?<priority>\d{1,9}))$/;

/** Refuses any option but a node label and a priority. */
export function checkOptions({ options = [] }: Profile): KeyProblem | undefined {
  const wrong = options.find(option => !OPTION.test(option));
  const message = `YARN has no "${wrong}". Its options are --node-label=NAME and --priority=NUMBER.`;
  return wrong === undefined ? undefined : { key: 'options', message };
}

/** The node label and the priority that the profile's `options` name. */
export function readOptions({ options = [] }: Profile): { label?: string; priority?: string } {
  const last = (name: string) =>
    options.map(option => OPTION.exec(option)?.groups?.[name]).findLast(Boolean);
  return { label: last('label'), priority: last('priority') };
}
