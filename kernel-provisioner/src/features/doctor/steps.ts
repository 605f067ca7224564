import type { CheckupStep } from '../../../../protocol/launch-views';
import type { Cause, Diagnosis } from '../../../../protocol/views';

const TITLES = {
  profile: 'The profile reads',
  scheduler: 'The scheduler answers',
  limits: 'The request is within its limits',
  job: 'A small job starts',
  environment: 'The environment loads',
  link: "The node reaches Jupyter's host",
  java: 'Java runs',
  kernel: 'The kernel answers',
  versions: 'The versions match',
  computation: 'A small computation is right'
};

/** Names one step of a checkup. */
export type StepId = keyof typeof TITLES;

/** The step that is marked as failed for each cause. For any other, it is the step under way. */
const STEP_OF_CAUSE: Partial<Record<Cause, StepId>> = {
  'module-not-found': 'environment',
  'env-not-found': 'environment',
  'missing-package': 'environment',
  'bad-archive': 'environment',
  container: 'environment',
  'native-library': 'environment',
  'version-mismatch': 'versions',
  java: 'java',
  network: 'link'
};

/** The steps of one checkup, and the state of each. */
export class Steps {
  list: CheckupStep[] = Object.entries(TITLES).map(([id, title]) => ({
    id,
    title,
    state: 'waiting',
    detail: '',
    diagnosis: null
  }));

  drop(id: StepId): void {
    this.list = this.list.filter(step => step.id !== id);
  }

  run(id: StepId, detail = ''): void {
    this.change(id, { state: 'running', detail });
  }

  pass(id: StepId, detail: string): void {
    this.change(id, { state: 'passed', detail });
  }

  fail(diagnosis: Diagnosis): void {
    const open = this.list.filter(({ state }) => state !== 'passed');
    const blamed = this.list.find(({ id }) => id === STEP_OF_CAUSE[diagnosis.cause]);
    const step = blamed ?? open.find(({ state }) => state === 'running') ?? open[0];
    Object.assign(step, { state: 'failed', detail: '', diagnosis });
  }

  skipTheRest(): void {
    for (const step of this.list.filter(
      ({ state }) => state === 'waiting' || state === 'running'
    )) {
      Object.assign(step, { state: 'skipped', detail: '' });
    }
  }

  private change(id: StepId, change: Partial<CheckupStep>): void {
    Object.assign(this.list.find(step => step.id === id) ?? {}, change);
  }
}
