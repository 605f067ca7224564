/** Imports `#BSUB` lines into a profile, reading them as bsub does. */
import type { DirectiveReader, ProfileDraft } from '../../model/importer';
import { directiveWords, parseBinarySize } from '../../script-parsing/directives';
import type { WorkingFolder } from '../../script-parsing/working-folder';

const UNWANTED = /^-(b|t|w|H|i|is|cwd|outdir|L|env|wa|wt)$/;

/**
 * Parses an LSF time into seconds: [hours:]minutes, perhaps with the host that they are counted
 * on.
 */
export function lsfTime(text: string): number | undefined {
  const [, hours = 0, minutes] = /^(?:(\d+):)?(\d+)(?::00)?(?:\/.*)?$/.exec(text) ?? [];
  return (Number(hours) * 60 + Number(minutes)) * 60 || undefined;
}

const optionOf = (name: string, value?: string) =>
  value === undefined ? name : `${name} ${/^[\w.:=@/-]+$/.test(value) ? value : `"${value}"`}`;

function pairsOf(draft: ProfileDraft, given: string[]): [string, string | undefined][] {
  const pairs: [string, string | undefined][] = [];
  for (const words = [...given]; words.length;) {
    const word = words.shift()!;
    const [, name = word, joined] = /^(-[nWM])(\d.*)/.exec(word) ?? [];
    if (name.startsWith('-')) {
      pairs.push([name, joined ?? (/^-./.test(words[0] ?? '') ? undefined : words.shift())]);
    } else {
      draft.leaveOut(`"${word}"`, 'it is not an option of bsub.');
    }
  }
  return pairs;
}

/** Whether memory is per slot or per host, and in which unit, is the site's choice. So it stays as written. */
function takeRequirement(draft: ProfileDraft, text: string): void {
  const gpus = /ngpus\w* *= *(\d+)/.exec(text)?.[1];
  draft.set('gpus', gpus && Number(gpus));
  const [whole = '', amount = ''] = /rusage\[mem=([\d.]+[KMGT]B?)\/host\]/i.exec(text) ?? [];
  draft.set('memory', parseBinarySize(amount));
  const rest = text
    .replace(whole, '')
    .replace(/span *\[[^\]]*\]/g, '')
    .trim();
  if (rest) {
    draft.append('options', optionOf('-R', rest));
  }
}

/**
 * Reads bsub's options, given as words, into the draft. Returns the variables that LSF would set.
 */
export function readBsubOptions(
  draft: ProfileDraft,
  words: string[],
  folder?: WorkingFolder
): Record<string, string> {
  const pairs = pairsOf(draft, words);
  const last = (name: string) => pairs.findLast(([each]) => each === name)?.[1];
  if (last('-cwd')) {
    folder?.enter(last('-cwd'));
  }
  draft.set('display_name', last('-J')?.replace(/\[.*/, '') || undefined);
  draft.set('queue', last('-q'));
  draft.set('account', last('-P'));
  draft.set('walltime', lsfTime(last('-W') ?? ''));
  if (last('-W') && !draft.get('walltime')) {
    draft.leaveOut('-W', `"${last('-W')}" is not [hours:]minutes.`);
  }
  const slots = parseInt(last('-n') ?? '') || undefined;
  const requirements = pairs.flatMap(([name, value]) => (name === '-R' ? (value ?? []) : []));
  const tile = Number(/ptile *= *(\d+)/.exec(requirements.join())?.[1]) || slots;
  const cores = slots && tile && Math.min(slots, tile);
  draft.set('cores', cores);
  draft.set('nodes', Number(last('-nnodes')) || (slots && cores && Math.ceil(slots / cores)));
  requirements.forEach(text => takeRequirement(draft, text));

  for (const [name, value] of new Map(
    pairs.filter(([each]) => !/^-([JqPWnR]|nnodes)$/.test(each))
  )) {
    if (name === '-gpu') {
      draft.set('gpus', Number(/\bnum=(\d+)/.exec(value ?? '')?.[1] ?? 1));
    }
    if (UNWANTED.test(name)) {
      draft.leaveOut(
        name,
        name === '-env' ? 'set variables in "environment".' : 'it was for that one job.'
      );
    } else if (name !== '-gpu' || !/^(-|num=\d+)$/.test(value ?? '-')) {
      draft.append('options', optionOf(name, value));
    }
  }
  if (draft.list('options').some(option => /^-M |\bmem *=/.test(option))) {
    draft.notes.add(
      'The memory stays in "options", since its unit and scope differ between sites. Set "memory" too, so that workers are sized by it.'
    );
  }
  return slots ? { LSB_DJOB_NUMPROC: String(slots), LSB_MAX_NUM_PROCESSORS: String(slots) } : {};
}

function readBsubLines(
  draft: ProfileDraft,
  script: string,
  folder: WorkingFolder
): Record<string, string> {
  const lines = [...script.matchAll(/^[ \t]*#[ \t]*BSUB[ \t]+(-(?:\\[ \t]*\n|.)*)/gm)];
  return readBsubOptions(
    draft,
    lines.flatMap(([, rest]) => directiveWords(rest.replace(/\\[ \t]*\n[ \t]*#?/g, ' '), false)),
    folder
  );
}

/** Imports the `#BSUB` lines of a job script. */
export const directives: DirectiveReader = {
  name: '#BSUB',
  pattern: /^[ \t]*#[ \t]*BSUB[ \t]+-/m,
  read: readBsubLines
};
