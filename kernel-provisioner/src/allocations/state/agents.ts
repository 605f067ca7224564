/** The part of the reducer that follows the agents' links. Losing one ends nothing. */
import type { AllocationEvent, AllocationStep } from './events';
import { repeatStarts } from './processes';
import { agentKey, type Agent } from './record';
import { fillOwnJob } from './workers';

/** Drops that are closer together than this are told as one. */
const STEADY_MS = 120_000;

/** Records an agent that has linked, for the first time or again. */
export function joinAgent(
  step: AllocationStep,
  { submission, index, facts, fresh }: Extract<AllocationEvent, { type: 'agent-joined' }>
): void {
  const { record, now } = step;
  const agent = agentKey(submission, index);
  const known: Agent | undefined = record.agents[agent];
  const drops = known?.drops ?? 0;
  if (!known) {
    step.note(`${facts.host} has joined.`);
    step.act({ type: 'poll' });
  } else if (drops <= 1) {
    step.note(`${facts.host} is back.`);
  }
  record.agents[agent] = { submission, index, facts, link: 'up', since: now, drops };
  if (!known) {
    fillOwnJob(record, agent);
  }
  if (!facts.wasCalled) {
    delete record.reverseListeners?.[agent];
  }
  // Some schedulers cannot find a job by its name.
  const own = record.submissions.find(({ name }) => name === submission);
  if (own && (own.phase === 'unsure' || own.reported)) {
    own.reported = [...new Set([...(own.reported ?? []), facts.job])];
  }
  record.startedAt ??= now;
  record.firstAgentAt ??= now;
  if (record.ending) {
    step.act({ type: 'dismiss', agent });
  } else if (fresh) {
    repeatStarts(step, agent);
  }
}

/** Records that an agent's link is down, and asks the scheduler whether its job still runs. */
export function loseAgent(step: AllocationStep, key: string): void {
  const agent = step.record.agents[key];
  if (agent?.link === 'up') {
    Object.assign(agent, { link: 'away', since: step.now });
    if (++agent.drops <= 2) {
      const { host } = agent.facts;
      step.note(
        agent.drops === 1 ? `Lost the link to ${host}.` : `The link to ${host} keeps dropping.`
      );
    }
  } else if (agent?.link === 'leaving') {
    agent.link = 'left';
  }
  step.act({ type: 'poll' });
}

/** Records that an agent has said that it will not come back. */
export function takeAgentLeaving(step: AllocationStep, key: string): void {
  const agent = step.record.agents[key];
  if (agent && agent.link !== 'leaving') {
    Object.assign(agent, { link: 'leaving', since: step.now });
  }
}

/** Notes in the job log, once, that a link which kept dropping is steady again. */
export function summarizeDrops(step: AllocationStep): void {
  for (const agent of Object.values(step.record.agents)) {
    if (agent.drops && agent.link === 'up' && step.now - agent.since >= STEADY_MS) {
      if (agent.drops > 1) {
        step.note(`The link to ${agent.facts.host} is steady again, after ${agent.drops} drops.`);
      }
      agent.drops = 0;
    }
  }
}
