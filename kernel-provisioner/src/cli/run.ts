import { setTimeout as delay } from 'node:timers/promises';
import type { RunView } from '../../../protocol/views';
import { UserError } from '../util/errors';
import { printJson } from './print';
import { call, findKernel, thisCaller } from './service';

const LOOK_MS = 500;

interface Options {
  profile: string;
  output: string;
  detach?: boolean;
  json?: boolean;
}

/** `run`: runs a notebook as a batch job. Unless it is to `detach`, it shows progress until the end. */
export async function run(
  notebook: string,
  { profile, output, detach, json }: Options
): Promise<void> {
  let view = await call<RunView>('POST', '/run', { ...thisCaller(), notebook, profile, output });
  const { id } = view;
  const commands = `See it with: jupyter tether outputs ${id}\nStop it with: jupyter tether stop ${id}`;
  process.on('SIGINT', () => {
    console.error(`\nThe run goes on, and will write ${view.output}.\n${commands}`);
    process.exit(130);
  });
  for (let told = ''; view.state === 'queued' || view.state === 'running';) {
    const { jobs, cause, progress, wait, state } = await findKernel(id);
    if (detach && jobs.length && !cause) {
      return json
        ? printJson(view)
        : console.log(
            `Kernel ${id} has the job ${jobs[0].id}, and will write ${view.output}.\n${commands}`
          );
    }
    const waiting = `Job ${jobs[0]?.id} is queued. ${wait?.text ?? ''}`;
    const text =
      state === 'queued'
        ? (progress?.text ?? (jobs.length ? waiting : told))
        : state === 'starting'
          ? 'The kernel is starting.'
          : `${view.done} of ${view.total} cells done.`;
    if (text !== told && !cause) {
      console.error((told = text));
    }
    await delay(LOOK_MS);
    view = await call<RunView>('GET', `/kernels/${id}/run`);
  }
  if (json) {
    printJson(view);
  } else if (view.isWritten) {
    console.log(`Wrote ${view.output}.`);
  }
  if (view.state === 'error') {
    throw new UserError(view.message ?? '');
  }
  if (view.message) {
    console.error(view.message);
  }
}
