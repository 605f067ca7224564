/** Weighs what a log has said. It keeps one clue of each sort, so that its size is bounded. */
import { shapeOf } from '../../../protocol/log-lines';
import type { Cause, Level } from '../../../protocol/views';
import type { Meaning } from './rules';
import type { Strength } from './rules/rule';

/** A complaint that is followed by more ordinary lines than this did not stop the run. */
const END_LINES = 3;
/** Nor did a proof that is followed by so many make it hang. */
const OUTLIVED_LINES = 100;
const PERSISTENT_TIMES = 3;
/** Nothing that a program did before can be the reason for these. */
const FROM_OUTSIDE: Cause[] = ['preempted', 'node-failure', 'out-of-memory'];
/** What a module or an environment that did not load can still lead to, once a program works. */
const FROM_SETUP: Cause[] = [
  'env-not-found',
  'missing-package',
  'version-mismatch',
  'java',
  'class-not-found',
  'native-library'
];
const HOUSEKEEPER =
  /^(slurmstepd\b|\[[\d.:T-]+\] error: |\S*(epilog|prolog)\S*: )|^srun: error: (spank|eio|_\w+)/i;
const LAUNCH_TROUBLE = /exec(ve)?\b|\b(launch|abort|fatal|kill|terminat)|\*\*\*/i;

export interface Clue {
  /** Beside the rules' strengths: what was thrown, a line at the level of an error, a bare failure. */
  kind: Strength | 'exception' | 'error' | 'failure';
  cause: Cause;
  evidence: string;
  line: number;
  hint?: string;
  isSetup?: boolean;
  /** Undefined where no logger wrote it, so that nothing caught it. */
  level: Level | undefined;
  /** It tells of a worker that has gone. */
  isLoss: boolean;
  isThrown: boolean;
  /** It has ended a Python program, or a thread of Java's. */
  hasTraceback?: boolean;
}

export interface Finding extends Clue {
  /** How often the log says the same. */
  times: number;
  /** Higher is surer. */
  rank: number;
}

interface Kept extends Finding {
  shape: string;
  /** How many ordinary lines had come when it was last seen. */
  quietAt: number;
  /** How many ordinary lines lay between it and the run's failure. No later success undoes that. */
  lead?: number;
  /** A program has done work since. */
  isOutlived?: boolean;
  /** A later line has said that the run failed. */
  isBacked?: boolean;
}

const isMild = ({ level, isLoss }: Clue) => !isLoss && (level === 'warning' || level === 'info');

function rankOf(clue: Clue): number {
  const { kind, cause, level, isLoss } = clue;
  switch (kind) {
    case 'verdict':
      return FROM_OUTSIDE.includes(cause) ? 9 : 8;
    case 'proof':
    case 'suspicion':
      return isMild(clue) ? 5 : 8;
    case 'symptom':
      return isMild(clue) ? 3 : 4;
    case 'exception':
      return level === undefined || level === 'error' || isLoss ? 4 : 2;
    case 'error':
      return 1;
    case 'failure':
      return 0;
  }
}

/** Whether it shows a failure with nothing to back it. */
function standsAlone(clue: Clue): boolean {
  const { kind, level, isLoss, isThrown } = clue;
  switch (kind) {
    case 'verdict':
      return true;
    case 'proof':
      return !isMild(clue);
    case 'failure':
      return !isLoss && level !== 'warning';
    case 'error':
      return false;
    default:
      return level === undefined && (isThrown || kind === 'symptom');
  }
}

/** A program that fails has its other tasks killed by Slurm. */
function isCleanUp({ kind, evidence, line }: Clue, all: Clue[]): boolean {
  const hasFailedBefore = all.some(
    other => other.kind === 'failure' && other.line < line && standsAlone(other)
  );
  return kind === 'symptom' && /^(srun|slurmstepd)/.test(evidence) && hasFailedBefore;
}

/**
 * Slurm's daemon and a site's hooks complain into the job's output of their own affairs, in words
 * that differ from site to site. The few ways in which they end a job all have rules.
 */
function isHousekeeping({ kind, evidence }: Clue): boolean {
  return kind === 'error' && HOUSEKEEPER.test(evidence) && !LAUNCH_TROUBLE.test(evidence);
}

/**
 * Whether a helper or an earlier command may have said it, given that work follows. A traceback is
 * the program's own, whose buffered output comes after it. Only a server goes on after one.
 */
function isSideshow(clue: Kept, isServer: boolean): boolean {
  const { kind, cause, isSetup, isBacked, hasTraceback, lead } = clue;
  if (isBacked || isSetup || FROM_OUTSIDE.includes(cause)) {
    return false;
  }
  return kind === 'exception' ? isServer || !hasTraceback : !hasTraceback && lead === undefined;
}

function withoutHarmlessSetup(clues: Kept[]): Kept[] {
  const rest = clues.filter(({ isSetup, isOutlived }) => !(isSetup && isOutlived));
  return rest.some(clue => FROM_SETUP.includes(clue.cause) && standsAlone(clue)) ? clues : rest;
}

export class Tally {
  private readonly kept = new Map<string, Kept>();
  private quiet = 0;
  private isClosing = false;
  private isTerminated = false;

  takeQuiet(): void {
    this.quiet++;
  }

  take(clue: Clue): void {
    if ((this.isClosing && this.isPartOfShutdown(clue)) || (this.isTerminated && clue.level)) {
      return;
    }
    const rank = rankOf(clue);
    const key = `${clue.cause} ${clue.kind} ${rank} ${standsAlone(clue)} ${clue.isSetup}`;
    const shape = shapeOf(clue.evidence);
    const known = this.kept.get(key);
    // An error that the run has left behind must not hide the one that it ends with.
    const isStale =
      known?.cause === 'unknown' && known.lead === undefined && this.quietSince(known) > END_LINES;
    if (known) {
      known.isOutlived = false;
    }
    if (known?.shape === shape) {
      Object.assign(known, { times: known.times + 1, quietAt: this.quiet });
    } else if (known && !isStale) {
      known.quietAt = this.quiet;
    } else {
      this.kept.delete(key);
      this.kept.set(key, { ...clue, rank, shape, times: 1, quietAt: this.quiet });
    }
    const isUncaught = clue.isThrown && !clue.level && !clue.isSetup;
    if (standsAlone(clue) && (clue.kind === 'failure' || isUncaught)) {
      this.kept.forEach(each => (each.lead ??= this.quietSince(each)));
    }
    if (clue.kind === 'failure' && !clue.isLoss) {
      this.kept.forEach(each => (each.isBacked = true));
    }
  }

  takeGoodNews(news: Meaning): void {
    this.isClosing ||= news.kind === 'shutdown' || news.kind === 'success';
    this.isTerminated = news.kind === 'termination' || (this.isTerminated && news.kind !== 'work');
    for (const [key, clue] of this.kept) {
      // A program that runs short of memory may try again with less.
      const isRetried = clue.cause === 'out-of-memory' && !clue.isThrown;
      const wasCaught = clue.level !== undefined || !standsAlone(clue) || isRetried;
      const isOpen = clue.lead === undefined;
      const isWork = news.kind === 'work' || news.kind === 'serving';
      clue.isOutlived ||= isWork && isOpen;
      const isOver =
        (isWork && isSideshow(clue, news.kind === 'serving')) ||
        (news.kind === 'success' && isOpen) ||
        ((news.kind === 'progress' || isWork) && isOpen && wasCaught) ||
        (news.kind === 'recovery' && news.cause === clue.cause && (wasCaught || isOpen));
      if (isOver && (clue.kind !== 'verdict' || news.kind === 'recovery')) {
        this.kept.delete(key);
      }
    }
  }

  decide(isKnownToHaveFailed: boolean): Finding | undefined {
    const all = withoutHarmlessSetup([...this.kept.values()]);
    const hasFailed = isKnownToHaveFailed || all.some(standsAlone);
    const limit = all.find(({ kind }) => kind === 'verdict');
    const counts = (clue: Kept) =>
      hasFailed
        ? !limit || clue.kind === 'verdict' || this.mayHaveLedTo(limit, clue)
        : this.isLastWord(clue);
    // The sort is stable, so that the first cause comes before its symptoms.
    const weigh = (clue: Kept) => ({
      ...clue,
      rank: this.isPassing(clue) || isCleanUp(clue, all) ? -1 : clue.rank
    });
    const ranked = all
      .filter(counts)
      .map(weigh)
      .sort((a, b) => b.rank - a.rank);
    const best = ranked.at(0);
    const proves = ({ kind, cause, rank }: Kept) =>
      kind === 'proof' && cause === best?.cause && rank === best.rank;
    return (best?.kind === 'suspicion' && ranked.find(proves)) || best;
  }

  /** A warning that came once in passing, or long before the failure, is not its cause. */
  private isPassing(clue: Kept): boolean {
    const isInsistent = clue.isThrown || clue.kind === 'proof' || clue.times >= PERSISTENT_TIMES;
    return isMild(clue) && (clue.lead ?? 0) > (isInsistent ? 4 * END_LINES : 0);
  }

  /** A job that is broken may hang until its time is up, or until its owner gives up on it. */
  private mayHaveLedTo(limit: Kept, clue: Kept): boolean {
    const isRecent = limit.quietAt - clue.quietAt < OUTLIVED_LINES;
    return isRecent && standsAlone(clue) && !(clue.isLoss && clue.times === 1);
  }

  /** A log with no plain failure may still end on one. */
  private isLastWord(clue: Kept): boolean {
    const isPersistent = clue.times >= PERSISTENT_TIMES && clue.cause !== 'unknown';
    const isGrave = (!isMild(clue) && !isHousekeeping(clue)) || clue.kind === 'proof';
    return (isPersistent || isGrave) && this.quietSince(clue) <= END_LINES * (isPersistent ? 4 : 1);
  }

  private quietSince({ quietAt }: Kept): number {
    return this.quiet - quietAt;
  }

  /** Workers lose their peers then, and a tool that made their jobs cancels them. */
  private isPartOfShutdown({ kind, cause, level }: Clue): boolean {
    if (kind === 'symptom') {
      return cause === 'cancelled' || cause === 'network' || level !== undefined;
    }
    return kind === 'error' || (kind === 'exception' && level !== undefined);
  }
}
