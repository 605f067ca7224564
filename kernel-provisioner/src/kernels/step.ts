import { firstSentence } from '../diagnosis/output';
import { expectedNodes, mainJobSize } from '../engines/request';
import { countCasualties, takeRelapse } from './casualties';
import { takeDemand } from './demand';
import { releaseIfForgotten, takeHolder } from './detached';
import { takeDoors, takeUnanswered } from './doors';
import { endIfUnanswered, takeOutput } from './endings';
import { Turn, type Action, type KernelEvent } from './events';
import { enforceWalltime, enterPhase, release, submit, takeJobs, takeOutcome } from './jobs';
import { joinAgent, loseAgent, sumUpDrops, takeLeave } from './links';
import {
  forgetEnded,
  openWhenReady,
  signalKernel,
  startWhatCanStart,
  takeProcess
} from './processes';
import type { KernelRecord } from './record';
import { replaceCasualties } from './replacement';
import { seeOff } from './retirement';
import { carryOutOrder, takeScale } from './scaling';
import { layOutOnce, planWorkers } from './workers';

function launch(turn: Turn): void {
  const { record } = turn;
  if (record.ending) {
    return;
  }
  if (record.submissions.length) {
    forgetEnded(turn);
  } else {
    record.workers = planWorkers(record, expectedNodes(record.profile));
    submit(turn, record.tag, mainJobSize(record.profile));
  }
}

function amend(turn: Turn, { profile, changes }: Extract<KernelEvent, { type: 'amended' }>): void {
  const { record } = turn;
  Object.assign(record, { profile, changes: { ...record.changes, ...changes } });
  record.submissions[0].size = mainJobSize(profile);
  if (!record.laidOut) {
    record.workers = planWorkers(record, expectedNodes(profile));
  }
  turn.note(
    `The job now asks for: ${Object.entries(changes)
      .map(pair => pair.join(' '))
      .join(', ')}.`
  );
  turn.act({ type: 'poll' });
}

/** Whatever the last service was in the middle of, no answer to it will come. */
function takeOver(turn: Turn, owner: string): void {
  if (owner !== turn.record.owner) {
    turn.note(`Tether on ${owner} has taken the kernel over.`);
    takeHolder(turn, null);
  }
  Object.assign(turn.record, { owner, resumedAt: turn.now });
  for (const submission of turn.record.submissions.filter(({ phase }) => phase === 'intended')) {
    enterPhase(turn, submission, 'unsure');
  }
  for (const agent of Object.keys(turn.record.agents)) {
    loseAgent(turn, agent);
  }
  turn.act({ type: 'poll' });
}

function giveUp(turn: Turn): void {
  const { incident } = turn.record;
  const last = incident?.subject === 'kernel' ? incident : undefined;
  turn.end({
    cause: last?.cause ?? 'unknown',
    message: 'The kernel crashed again and again, so Jupyter gave it up.',
    evidence: last && (last.evidence ?? firstSentence(last.message)),
    source: last?.source
  });
}

function fold(turn: Turn, event: KernelEvent): void {
  const { record } = turn;
  const submission =
    'name' in event ? record.submissions.find(({ name }) => name === event.name) : undefined;
  switch (event.type) {
    case 'launch':
      return launch(turn);
    case 'signal':
      return signalKernel(turn, event.signal);
    case 'stop':
      return turn.end({ cause: 'released', message: 'The kernel was shut down.' }, true);
    case 'given-up':
      return giveUp(turn);
    case 'written-off':
      record.submissions.forEach(each => enterPhase(turn, each, 'gone'));
      return turn.end({
        cause: 'lost',
        message: `Tether on ${record.owner} is gone, and this host cannot reach the job. If that still runs, it ends once idle; or cancel it there.`
      });
    case 'loaded':
      return takeOver(turn, event.owner);
    case 'woke':
      record.resumedAt = turn.now;
      return;
    case 'holder':
      return takeHolder(turn, event.holder);
    case 'session':
      record.session = event.session;
      return;
    case 'cluster':
      record.cluster = event.cluster;
      return;
    case 'shipment':
      record.shipment = event.shipment;
      return;
    case 'submit-outcome':
      return submission?.phase === 'intended'
        ? takeOutcome(turn, submission, event.outcome)
        : undefined;
    case 'jobs':
      record.queryFailure = null;
      return submission?.phase === 'unsure' || submission?.phase === 'submitted'
        ? takeJobs(turn, submission, event.jobs)
        : undefined;
    case 'query-failed':
      record.queryFailure = event.message;
      record.submissions.forEach(each => delete each.absence);
      // While ssh is down, the agents cannot call either.
      record.resumedAt = record.profile.ssh ? turn.now : record.resumedAt;
      return;
    case 'job-output':
      takeDoors(turn, event.text);
      return takeOutput(turn, event.text, event.read);
    case 'unanswered':
      return takeUnanswered(turn, event);
    case 'agent-joined':
      return joinAgent(turn, event);
    case 'agent-away':
      return loseAgent(turn, event.agent);
    case 'agent-leaving':
      return takeLeave(turn, event.agent);
    case 'memory-kill':
      if (event.agent in record.agents) {
        record.agents[event.agent].memoryKillAt = turn.now;
      }
      return;
    case 'relapse':
      return takeRelapse(turn, event);
    case 'process':
      return takeProcess(turn, event);
    case 'scale':
      return takeScale(turn, event.count);
    case 'amended':
      return amend(turn, event);
    case 'spent':
      record.spent = event.spent;
      return;
    case 'tick':
      takeDemand(turn, event.busy, event.demand);
      sumUpDrops(turn);
      endIfUnanswered(turn);
      return releaseIfForgotten(turn, event.busy || Boolean(event.working));
  }
}

function reconcile(turn: Turn): void {
  const { record } = turn;
  enforceWalltime(turn);
  if (!record.ending) {
    layOutOnce(turn);
    replaceCasualties(turn);
    carryOutOrder(turn);
    seeOff(turn);
    startWhatCanStart(turn);
    countCasualties(turn);
    openWhenReady(turn);
  }
  if (record.ending) {
    release(turn, record.ending.at);
  }
}

/**
 * The one owner of a kernel's state. It changes nothing itself: the caller saves the record, then
 * acts. A step costs about the same for many events as for one.
 */
export function step(
  record: KernelRecord,
  events: KernelEvent | KernelEvent[],
  now: number
): { record: KernelRecord; actions: Action[] } {
  if (record.endedAt !== null) {
    return { record, actions: [] };
  }
  const turn = new Turn(structuredClone(record), now);
  [events].flat().forEach(event => fold(turn, event));
  reconcile(turn);
  return { record: turn.record, actions: turn.actions };
}
