/** Checks one profile, step by step, with a small real job. */
import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Caller } from '../../../../protocol/requests';
import type { CheckupView } from '../../../../protocol/launch-views';
import type { KernelView } from '../../../../protocol/views';
import { schedulerEnvironment } from '../../allocations/runtime/clusters';
import { explain } from '../../allocations/state/explain';
import { headKey } from '../../allocations/state/record';
import type { KernelManager } from '../../kernels/runtime/manager';
import { FailureError, failureOfError } from '../../model/failure';
import type { Profile } from '../../model/profile';
import { engineOf, schedulerOf } from '../../plugins';
import { loadProfile } from '../../profiles/catalog';
import { expectedWorkerJob, mainJobSize } from '../../sizing/request';
import { messageOf } from '../../util/errors';
import { differences, formatVersions, Probe, type Installation } from './probe';
import { writeReport } from './report';
import { Steps } from './steps';

const LOOK_MS = 250;
const QUEUE_MS = 15 * 60_000;
const RELEASE_MS = 30_000;
const TRIAL_SECONDS = 15 * 60;

/** The same queue, account and environment, on one node with one worker. */
function shrink(profile: Profile): Profile {
  const { count, gpus, gpu_type, queue, qos } = profile.workers ?? {};
  // Their GPUs may be in no other queue.
  const own = gpus && queue ? { queue, qos } : {};
  return {
    ...profile,
    display_name: `Check of ${profile.display_name}`,
    walltime: Math.min(profile.walltime ?? Infinity, TRIAL_SECONDS),
    nodes: 1,
    cores: undefined,
    memory: undefined,
    detached_timeout: undefined,
    workers: { count: count === 0 ? 0 : 1, cores: 1, gpus, gpu_type, ...own },
    idle_timeout: undefined
  };
}

/** One run of `doctor`. It starts when it is made, and `view` shows how far it has come. */
export class Checkup {
  private state: CheckupView['state'] = 'running';
  private readonly steps = new Steps();
  /** Aborted when it is cancelled, or its kernel has ended. */
  private readonly over = new AbortController();
  private isCancelled = false;
  private profile: Profile | undefined;
  private kernelId: string | null = null;
  private report: string | null = null;

  constructor(
    private readonly name: string,
    private readonly caller: Caller,
    private readonly manager: KernelManager
  ) {
    void this.run();
  }

  get view(): CheckupView {
    const { state, kernelId, report } = this;
    return { profile: this.name, state, steps: this.steps.list, kernelId, report };
  }

  cancel(): void {
    this.isCancelled = true;
    this.over.abort();
  }

  private async run(): Promise<void> {
    const { steps } = this;
    let outcome: CheckupView['state'] = 'passed';
    try {
      const profile = await this.readProfile();
      await this.askScheduler(profile);
      await this.examine(profile, await this.startKernel(profile));
    } catch (error) {
      outcome = this.isCancelled ? 'cancelled' : 'failed';
      if (!this.isCancelled) {
        const { trouble, cause } = (await this.kernel()) ?? {};
        const setting = { profile: this.profile, workers: [], agents: {}, tag: '' };
        steps.fail((cause && trouble) || explain(setting, failureOfError(error)));
      }
    }
    steps.skipTheRest();
    await this.release().catch(() => undefined);
    this.report = await writeReport(
      { ...this.view, state: outcome },
      this.profile,
      this.caller,
      this.manager.repository
    );
    this.state = outcome;
  }

  private async kernel(): Promise<KernelView | undefined> {
    return this.kernelId ? this.manager.repository.view(this.kernelId) : undefined;
  }

  private async readProfile(): Promise<Profile> {
    this.steps.run('profile');
    try {
      this.profile = await loadProfile(this.caller.jupyter, this.name);
    } catch (error) {
      throw new FailureError(
        'unknown',
        'The profile cannot be used. Mend it, and check again.',
        messageOf(error)
      );
    }
    const engine = engineOf(this.profile);
    this.steps.pass('profile', `${engine.label} on ${this.profile.scheduler}`);
    if (!engine.javaVersionExpression) {
      this.steps.drop('java');
    }
    return this.profile;
  }

  private async askScheduler(profile: Profile): Promise<void> {
    const { steps } = this;
    const scheduler = schedulerOf(profile);
    const environment = schedulerEnvironment(profile, this.caller.environment);
    const { host } = this.manager.clusters.of({ profile, environment });
    this.manager.clusters.wake({ profile, environment }, this.caller.environment);
    steps.run('scheduler');
    const name = await scheduler.identify(host).catch((error: unknown) => {
      throw error instanceof FailureError
        ? error
        : new FailureError(
            'scheduler-unreachable',
            'The scheduler does not answer.',
            messageOf(error)
          );
    });
    steps.pass('scheduler', name);
    steps.run('limits');
    const size = mainJobSize(profile);
    await scheduler.preflight?.(host, size, expectedWorkerJob(profile));
    await scheduler.dryRun?.(host, profile, size);
    steps.pass('limits', scheduler.preflight || scheduler.dryRun ? '' : 'There are none.');
  }

  private async startKernel(profile: Profile): Promise<Probe> {
    const { steps, manager, caller } = this;
    const { signal } = this.over;
    signal.throwIfAborted();
    steps.run('job');
    const [id, key] = [randomUUID(), randomBytes(32).toString('hex')];
    const holder = { id, kind: 'script', pid: process.pid } as const;
    const request = { ...caller, key, holder, profile: profile.name, trial: shrink(profile) };
    const prefix = await manager.launch(id, {
      ...request,
      changes: {},
      restart: false,
      notebook: null
    });
    this.kernelId = id;
    // The hold lasts until the kernel has ended.
    const abort = () => this.over.abort();
    manager.hold(id, holder, new Promise(() => undefined)).then(abort, abort);
    while (!(await this.follow(id))) {
      await delay(LOOK_MS, undefined, { signal });
    }
    return new Probe(caller.jupyter.python, caller.environment, { prefix, key }, signal);
  }

  /** Notes how far the start has come. Gives whether the kernel is ready. */
  private async follow(id: string): Promise<boolean> {
    const { steps } = this;
    const { kernel, allocation: record } = await this.manager.repository.get(id);
    const { state, jobs, wait, progress, createdAt } = (await this.kernel())!;
    const head = record.agents[headKey(record)];
    if (record.startedAt !== null) {
      steps.pass('job', `job ${jobs[0]?.id ?? head?.facts.job}`);
      steps.run('environment');
    } else {
      steps.run('job', progress?.text ?? wait?.text ?? '');
    }
    if (head) {
      steps.pass('environment', '');
      steps.pass('link', `from ${head.facts.host}`);
      steps.run('kernel');
    }
    if (state === 'queued' && !progress && Date.now() - createdAt > QUEUE_MS) {
      const message = `The job was still queued after ${QUEUE_MS / 60_000} minutes. Check again later, or with another queue.`;
      throw new FailureError('unknown', message, wait?.text);
    }
    if (record.ending) {
      throw new Error(record.ending.message);
    }
    return kernel.isReady;
  }

  private async examine(profile: Profile, probe: Probe): Promise<void> {
    const { steps } = this;
    if (profile.kernel) {
      steps.drop('versions');
      steps.drop('computation');
      return steps.pass('kernel', await probe.language());
    }
    const onWorkers = profile.workers?.count === 0 ? undefined : engineOf(profile).cluster?.probe;
    const kernel = await probe.evaluate<Installation>('look()');
    const image = profile.environment?.container?.image;
    steps.pass('environment', kernel.executable + (image ? ` in ${image}` : ''));
    steps.pass('kernel', `on ${kernel.host}`);
    const { javaVersionExpression } = engineOf(profile);
    if (javaVersionExpression) {
      steps.run('java');
      steps.pass('java', await probe.evaluate(javaVersionExpression));
    }
    steps.run('versions');
    const gone = (await this.kernel())?.workers.find(({ diagnosis }) => diagnosis)?.diagnosis;
    if (gone) {
      throw new FailureError(
        gone.cause,
        `${gone.summary} ${gone.hint}`,
        gone.evidence ?? undefined
      );
    }
    const worker = onWorkers && (await probe.evaluate<Installation>(onWorkers.look));
    const apart = worker ? differences(kernel, worker) : [];
    if (apart.length) {
      throw new FailureError(
        'version-mismatch',
        'The kernel and the worker differ.',
        apart.join('; ')
      );
    }
    steps.pass(
      'versions',
      formatVersions(kernel) + (worker ? `; the same on the worker, on ${worker.host}` : '')
    );
    steps.run('computation');
    const sum = await probe.evaluate<number>(onWorkers?.sum ?? 'sum(range(101))');
    if (sum !== 5050) {
      throw new FailureError(
        'unknown',
        'The result is wrong.',
        `The sum of 0 to 100 came to ${sum}.`
      );
    }
    steps.pass('computation', `The sum of 0 to 100 is ${sum}.`);
  }

  private async release(): Promise<void> {
    if (this.kernelId) {
      await this.manager.stop(this.kernelId);
      const deadline = Date.now() + RELEASE_MS;
      while ((await this.kernel())?.state !== 'ended' && Date.now() < deadline) {
        await delay(LOOK_MS);
      }
    }
  }
}
