/** Answers the launch dialog and the panel, and asks the scheduler as seldom as it can. */
import { randomBytes, randomUUID } from 'node:crypto';
import type { Changes, Outlook, Plan } from '../../../protocol/views';
import { Refusal } from '../diagnosis/verdict';
import { engineNames } from '../engines';
import { mainJobSize } from '../engines/request';
import type { Cluster } from '../kernels/clusters';
import { schedulerEnvironment, type Caller } from '../kernels/launch';
import type { Registry } from '../kernels/registry';
import { stateOf } from '../kernels/view';
import { schedulerOf } from '../pairings';
import { loadProfiles, pickProfile } from '../profiles/catalog';
import type { Profile } from '../profiles/schema';
import type { Survey } from '../schedulers/scheduler';
import { messageOf, UserError } from '../util/errors';
import { advise } from './advice';
import { applyChanges, changedProfile, valuesOf } from './changes';
import { checkLimits, doubtQueue } from './limits';
import { scriptOf, sentenceOf } from './words';

const FRESH_MS = 20_000;
const NO_SURVEY: Survey = { queues: [], accounts: [], free: {} };
const NO_OUTLOOK: Outlook = { startsNow: false, startsAt: null, ahead: null, offer: null };

export interface Wish extends Caller {
  profile: string;
  changes?: Changes;
  wantsScript?: boolean;
}

const baseOf = ({ jupyter, profile }: Wish) =>
  pickProfile(loadProfiles(jupyter, engineNames), String(profile));

export class Planner {
  private readonly answers = new WeakMap<Cluster, Map<string, Promise<unknown>>>();

  constructor(private readonly registry: Registry) {}

  async plan(wish: Wish): Promise<Plan> {
    const base = baseOf(wish);
    const { profile, problems: faults } = applyChanges(base, wish.changes ?? {});
    const cluster = this.clusterFor(base, wish);
    let failure;
    const { queues, accounts } = await this.survey(cluster, base).catch((error: unknown) => {
      failure = `The scheduler does not say what it has: ${messageOf(error)}`;
      return NO_SURVEY;
    });
    const problems = faults.length ? faults : checkLimits(queues, profile);
    const header = async () =>
      (await this.remember(cluster, ['preview', profile], async () =>
        schedulerOf(profile).preview?.(cluster.host, profile, mainJobSize(profile))
      )) ?? [];
    return {
      ...{ values: valuesOf(base), problems, queues, accounts },
      sentence: problems.length ? null : sentenceOf(profile),
      script:
        problems.length || !wish.wantsScript
          ? null
          : scriptOf(profile, await header(), profile.ssh ? 'python3' : wish.jupyter.python),
      note: failure ?? doubtQueue(queues, profile)
    };
  }

  outlookOfWish(wish: Wish): Promise<Outlook> {
    const profile = changedProfile(baseOf(wish), wish.changes ?? {});
    return this.outlook(this.clusterFor(profile, wish), profile).catch((error: unknown) => {
      throw new UserError(
        error instanceof Refusal
          ? `${error.message} ${error.verdict.evidence ?? ''}`
          : messageOf(error)
      );
    });
  }

  async outlookOfKernel(id: string): Promise<Outlook> {
    const record = this.registry.ledger.record(id);
    const job = record.submissions[0]?.jobs[0];
    const isWaiting = job && stateOf(record) === 'queued';
    return isWaiting
      ? this.outlook(this.registry.clusters.of(record), record.profile, job.id)
      : NO_OUTLOOK;
  }

  /** Takes an offer for a kernel that waits. Its place in the queue and its waiting cells are kept. */
  async shrink(id: string, changes: Changes): Promise<void> {
    const { record } = await this.registry.living(id);
    const { adviser } = schedulerOf(record.profile);
    const job = record.submissions[0]?.jobs[0];
    if (
      !adviser ||
      !job ||
      Object.keys(changes ?? {}).some(key => !/^(nodes|cores|memory)$/.test(key))
    ) {
      throw new UserError(
        'Only the nodes, cores and memory of a job that waits on Slurm can be changed.'
      );
    }
    const profile = changedProfile(record.profile, changes);
    await adviser.shrink(this.registry.clusters.of(record).host, job.id, mainJobSize(profile));
    await this.registry.tell(id, { type: 'amended', profile, changes });
  }

  /** Queues a kernel that no notebook has yet. Gives its id. */
  async start(wish: Wish): Promise<string> {
    const [id, key] = [randomUUID(), randomBytes(32).toString('hex')];
    await this.registry.launch(id, {
      ...wish,
      key,
      holder: null,
      restart: false,
      notebook: null,
      trial: undefined
    });
    return id;
  }

  private async outlook(cluster: Cluster, profile: Profile, jobId?: string): Promise<Outlook> {
    const { adviser } = schedulerOf(profile);
    return adviser
      ? this.remember(cluster, [profile, jobId], async () =>
          advise(cluster.host, adviser, await this.survey(cluster, profile), profile, jobId)
        )
      : NO_OUTLOOK;
  }

  private survey(cluster: Cluster, profile: Profile): Promise<Survey> {
    return this.remember(
      cluster,
      'survey',
      async () => (await schedulerOf(profile).survey?.(cluster.host)) ?? NO_SURVEY
    );
  }

  private clusterFor(profile: Profile, { environment }: Caller): Cluster {
    return this.registry.clusters.of({
      profile,
      environment: schedulerEnvironment(profile, environment)
    });
  }

  /** A failure is remembered too, so that a scheduler in trouble is not pestered. */
  private remember<T>(cluster: Cluster, question: unknown, ask: () => Promise<T>): Promise<T> {
    const known = this.answers.get(cluster) ?? new Map<string, Promise<unknown>>();
    const key = JSON.stringify(question);
    if (!known.has(key)) {
      const forget = () => void setTimeout(() => known.delete(key), FRESH_MS).unref();
      const answer = ask();
      answer.then(forget, forget);
      this.answers.set(cluster, known.set(key, answer));
    }
    return known.get(key) as Promise<T>;
  }
}
