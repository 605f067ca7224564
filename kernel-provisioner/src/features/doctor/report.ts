import os from 'node:os';
import { stringify } from 'yaml';
import { version } from '../../../../package.json';
import { withoutCodes } from '../../../../protocol/log-lines';
import type { Caller } from '../../../../protocol/requests';
import type { CheckupStep, CheckupView } from '../../../../protocol/launch-views';
import type { KernelRepository } from '../../kernels/runtime/repository';
import type { Profile } from '../../model/profile';
import { Redactor } from '../../profiles/redact';
import { messageOf } from '../../util/errors';

const LOG_LINES = 80;
const LINE_CHARACTERS = 1000;
const MARKS = { passed: 'ok', failed: 'FAILED', skipped: 'not run', running: '…', waiting: '' };

/** One step of a checkup as text, with its diagnosis if it failed. */
export function formatStep({ state, title, detail, diagnosis }: CheckupStep): string {
  const { cause, summary, evidence, hint } = diagnosis ?? {};
  const why = diagnosis
    ? [`${summary} [${cause}]`, ...(evidence === summary ? [] : [evidence]), `Fix: ${hint}`]
    : [];
  const lines = [detail ? `${title}: ${detail}` : title, ...why].join('\n').split('\n');
  return MARKS[state].padEnd(9) + lines.map(withoutCodes).join(`\n${' '.repeat(9)}`);
}

async function logEnds(
  id: string,
  repository: KernelRepository,
  redactor: Redactor
): Promise<string[]> {
  const sections = ((await repository.view(id))?.logs ?? []).map(async source => {
    const text = await repository.logs
      .read(id, source, {}, true)
      .then(chunk => chunk.text, messageOf);
    // A secret that is cut in two would no longer be found.
    const lines = redactor.text(withoutCodes(text)).trimEnd().split('\n').slice(-LOG_LINES);
    return `## The end of the ${source} log\n\n${lines.map(line => line.slice(0, LINE_CHARACTERS)).join('\n')}`;
  });
  return Promise.all(sections);
}

/**
 * Makes a checkup's report for a help desk: its steps, the profile and the ends of the logs, less
 * secrets.
 */
export async function writeReport(
  { profile: name, state, steps, kernelId }: CheckupView,
  profile: Profile | undefined,
  { jupyter, environment }: Caller,
  repository: KernelRepository
): Promise<string> {
  const redactor = new Redactor();
  redactor.variables(environment);
  const settings = profile && stringify(redactor.profile(profile), { lineWidth: 0 }).trimEnd();
  const sections = [
    `# Tether's check of the profile "${name}": ${state}`,
    [
      `${new Date().toISOString()} on ${os.hostname()} (${os.type()} ${os.release()})`,
      `Tether ${version}, Node ${process.versions.node}, Jupyter in ${jupyter.python}`,
      'Secrets have been removed where they could be recognised. Read this before you send it.'
    ].join('\n'),
    steps.map(formatStep).join('\n'),
    ...(settings ? [`## The profile (seconds and MiB)\n\n${settings}`] : [])
  ].map(section => redactor.text(section));
  return `${[...sections, ...(kernelId ? await logEnds(kernelId, repository, redactor) : [])].join('\n\n')}\n`;
}
