/** Imports `#$` lines into a profile, reading them as Grid Engine's qsub does. */
import type { DirectiveReader, ProfileDraft } from '../../model/importer';
import { directiveWords, parseBinarySize } from '../../script-parsing/directives';
import type { WorkingFolder } from '../../script-parsing/working-folder';

const QSUB_LINE = /^[ \t]*#\$[ \t]*(-(?=[A-Za-z])(?:\\[ \t]*\n|.)*)/gm;

const UNWANTED: [RegExp, string][] = [
  [/^-(a|dl|h|hold_jid(_ad)?|r|tc|terse|notify|w)$/, 'it was for that one job.'],
  [/^-S$/, 'Tether runs its job in Bash.'],
  [/^-(cwd|wd|i|j)$/, "a kernel runs in its notebook's folder, and Tether keeps its output."],
  [/^-[Vv]$/, 'set variables in "environment".']
];
const KEYS = new Map(Object.entries({ '-N': 'display_name', '-q': 'queue', '-P': 'account' }));

/** Seconds, or hours:minutes:seconds, of which any may be empty. */
function qsubTime(text: string): number | undefined {
  const parts = /^(\d+|\d*:\d*:\d*)$/.test(text) ? text.split(':') : [];
  return parts.reduce((sum, part) => sum * 60 + Number(part), 0) || undefined;
}

function optionsOf(draft: ProfileDraft, words: string[]): string[][] {
  const options: string[][] = [];
  for (const word of words) {
    if (/^-[A-Za-z]/.test(word)) {
      options.push([word]);
    } else if (options.length) {
      options.at(-1)!.push(word);
    } else {
      draft.leaveOut(`"${word}"`, 'it is not an option of qsub.');
    }
  }
  return options;
}

/** Which resource stands for memory is the site's choice, so each stays as written. */
function takeResources(draft: ProfileDraft, resources: Map<string, string>, slots: number): void {
  for (const [name, value] of resources) {
    const isTime = name === 'h_rt' || name === 's_rt';
    if (isTime && qsubTime(value)) {
      draft.set('walltime', qsubTime(resources.get('h_rt') ?? value));
      if (name === 's_rt' && resources.has('h_rt')) {
        draft.leaveOut('s_rt', 'h_rt is the time limit, and Tether warns before it.');
      }
      continue;
    }
    const isGpuCount = /^n?gpus?$/.test(name) && /^\d+$/.test(value);
    if (isGpuCount) {
      draft.set('gpus', Number(value));
    } else if (/mem|^h_(data|rss)$/.test(name) && /[KMGT]$/i.test(value)) {
      // Workers must keep within the lowest.
      const size = Math.min(
        (parseBinarySize(value) ?? Infinity) * slots,
        draft.get<number>('memory') ?? Infinity
      );
      draft.set(
        'memory',
        Number.isFinite(size) ? size : undefined,
        'the request in "options", for each slot'
      );
    }
    if (name !== 'gpu' || !isGpuCount) {
      draft.append('options', `-l ${value ? `${name}=${value}` : name}`);
    }
  }
}

/** Gives the variables that the job would have had. */
function readQsubLines(
  draft: ProfileDraft,
  script: string,
  folder: WorkingFolder
): Record<string, string> {
  const words = [...script.matchAll(QSUB_LINE)].flatMap(([, rest]) =>
    directiveWords(rest.replace(/\\[ \t]*\n/g, ' '), false)
  );
  const resources = new Map<string, string>();
  for (const [name, ...values] of optionsOf(draft, words)) {
    const why = UNWANTED.find(([names]) => names.test(name))?.[1];
    if (name === '-wd') {
      folder.enter(values[0]);
    }
    if (why) {
      draft.leaveOut(name, why);
    } else if (KEYS.has(name)) {
      draft.set(KEYS.get(name)!, values[0]);
    } else if (name === '-l') {
      for (const [, key, value = ''] of values.join().matchAll(/([^,=]+)(?:=([^,]*))?/g)) {
        resources.set(key, value);
      }
    } else if (name === '-pe' && parseInt(values[1])) {
      draft.set('cores', parseInt(values[1]));
      draft.append('options', `-pe ${values[0]}`);
    } else {
      const quoted = values.map(value => (/\s/.test(value) ? `"${value}"` : value));
      draft.append('options', [name, ...quoted].join(' '));
    }
  }
  const slots = draft.get<number>('cores') ?? 1;
  takeResources(draft, resources, slots);
  return { NSLOTS: String(slots) };
}

/** Imports the `#$` lines of a job script. */
export const directives: DirectiveReader = {
  name: '#$',
  pattern: new RegExp(QSUB_LINE.source, 'm'),
  read: readQsubLines
};
