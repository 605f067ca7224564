import fs from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { CheckupView } from '../../../protocol/launch-views';
import { formatStep } from '../features/doctor/report';
import { messageOf, UserError } from '../util/errors';
import { printJson } from './print';
import { call, thisCaller } from './service';

const LOOK_MS = 300;

function save(file: string, report: string): void {
  try {
    fs.appendFileSync(file, '', { mode: 0o600 });
    if (report) {
      fs.writeFileSync(file, report);
    }
  } catch (error) {
    throw new UserError(`The report cannot be written (${messageOf(error)}). Name another file.`);
  }
}

/** Prints each step once it is settled, and what the one under way is waiting for. */
function progressPrinter(): (view: CheckupView) => void {
  const printed = new Set<string>();
  return ({ steps, state }) => {
    // What the kernel says of itself fills in the earlier steps.
    const isSettled =
      state !== 'running' || steps.some(step => step.id === 'kernel' && step.state === 'passed');
    const end = isSettled ? steps.length : steps.findIndex(({ id }) => id === 'environment');
    for (const step of steps.slice(0, end).filter(({ state }) => state !== 'waiting')) {
      const text = formatStep(step);
      if (!printed.has(text) && (step.state !== 'running' || step.detail)) {
        printed.add(text);
        console.log(text);
      }
    }
  };
}

/** `doctor`: has the service check a profile, and prints each step as it settles. */
export async function doctor(
  name: string,
  options: { json?: boolean; report?: string }
): Promise<void> {
  if (options.report) {
    save(options.report, '');
  }
  const path = `/checkups/${encodeURIComponent(name)}`;
  const show = options.json ? () => undefined : progressPrinter();
  let view = await call<CheckupView>('POST', path, thisCaller());
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => void call('DELETE', path).catch(() => undefined));
  }
  for (show(view); view.state === 'running'; show(view)) {
    await delay(LOOK_MS);
    view = await call<CheckupView>('GET', path);
  }
  if (options.report) {
    save(options.report, view.report ?? '');
  }
  if (options.json) {
    printJson(view);
  } else {
    const saved = options.report
      ? `The report is in ${options.report}.`
      : view.state === 'failed'
        ? 'For a help desk, add: --report FILE'
        : '';
    console.log(
      `\nThe check ${view.state === 'cancelled' ? 'was cancelled' : view.state}. ${saved}`.trimEnd()
    );
  }
  process.exitCode = view.state === 'passed' ? 0 : 1;
}
