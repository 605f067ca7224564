/** Reads one log, line by line, into incidents: a record or a complaint, with the traces that belong to it. */
import {
  isCaution,
  isComplaint,
  isException,
  loggedLevel,
  withoutCodes
} from '../../../protocol/log-lines';
import type { Level } from '../../../protocol/views';
import { LineCutter } from '../util/lines';
import { Echoes } from './echoes';
import type { Match } from './phrases';
import { rules, type Meaning } from './rules';
import { LOSSES } from './rules/course';
import { statedFailure } from './stated';
import { Tally, type Clue, type Finding } from './tally';

const EVIDENCE_CHARACTERS = 600;
const BEFORE_MATCH = 200;

const CONNECTOR = /^(The above exception was|During handling of the above|Driver stacktrace)/;
/** A record that says so may be followed by a trace of its own. */
const ANNOUNCES_TRACE = /fail|exception|error|unable|could not|cannot|retry|ignor|problem|crash/i;
/** Loggers that keep to one line put a whole trace on it. */
const FOLDED_BREAK = /\\n(?:\\t)?| (?=Caused by: )/;
/** What `srun --label` and Airflow put before each line of a program's output. */
const LABEL = /^ {0,4}\d{1,5}: (?=\s*[A-Za-z/])|^\[[^\]]{10,40}\] \{\w+\.py:\d+\} INFO - /;
/** In a log that was pasted from a web page. */
const NO_BREAK_SPACE = '\u00a0';
const LOG4J = /^\d\d\/\d\d\/\d\d /;
/** Spark puts what a task threw on the line that tells of it. */
const LOST_TASK = /Lost task .{0,200}\): [\w.$]{1,200}(?:Exception|Error)\b/;
/** A program says that it goes on without something. */
const MAKES_DO = /^(Skipping|Ignoring)\b|\b([Cc]ontinuing without|will be disabled)\b/;
/** It ends as a line of sacct's does. */
const BARE_TIMEOUT = /(Error|Exception): Timeout$/i;
const CRASH =
  /Segmentation fault|core dumped|Bus error|command not found|No such file or directory/;

/** Which of an incident's lines explains it best. */
const DEPTH: Record<Clue['kind'], number> = {
  failure: 0,
  error: 1,
  exception: 2,
  symptom: 3,
  suspicion: 4,
  proof: 4,
  verdict: 5
};

interface Incident {
  /** Undefined where no logger wrote it. */
  level: Level | undefined;
  isLoss: boolean;
  isMuted: boolean;
  /** No traceback of Python's belongs to it. */
  isJavaNoise: boolean;
  isFallout: boolean;
  hasTraceback: boolean;
  /** Whether the next traceback or exception belongs to it. */
  isOpen: boolean;
  clue?: Clue;
  /** Its record, if that says that the run failed. The trace below only says why. */
  failure?: Clue;
}

/** A part of the line, so that a search for it finds the line. */
function excerpt(text: string, at: number): string {
  const start = text.length > EVIDENCE_CHARACTERS ? Math.max(0, at - BEFORE_MATCH) : 0;
  return text.slice(start, start + EVIDENCE_CHARACTERS).trim();
}

/** Java prints the deepest cause last, and Python first. */
function isDeeper(clue: Clue, known: Clue): boolean {
  const gain = DEPTH[clue.kind] - DEPTH[known.kind];
  const addsCause = clue.cause !== known.cause || clue.kind === 'exception';
  return gain > 0 || (gain === 0 && addsCause && clue.evidence.startsWith('Caused by'));
}

export class LogReader {
  readonly lines = new LineCutter((line, number) => this.takeLine(line, number));
  private readonly rules = rules();
  private readonly echoes = new Echoes();
  private readonly tally = new Tally();
  private incident: Incident | undefined;

  /** Undefined for a log with no failure. `hasFailed` is whether its program is known to have. */
  finish(hasFailed = false): Finding | undefined {
    this.lines.end();
    this.close();
    return this.tally.decide(hasFailed);
  }

  private takeLine(raw: string, number: number): void {
    const line = withoutCodes(raw).replaceAll(NO_BREAK_SPACE, ' ').replace(LABEL, '');
    const isFolded = line.includes('\\n') || line.includes('Caused by: ', 3);
    for (const part of isFolded ? line.split(FOLDED_BREAK) : [line]) {
      const text = part.trim();
      if (!text) {
        continue;
      }
      if (this.echoes.isTrace(part, part.indexOf(text[0]))) {
        this.keepOpen(part.includes('File'));
      } else if (!this.echoes.isScript(text)) {
        this.takeText(text, number);
      }
    }
  }

  private keepOpen(isOpen: boolean): void {
    if (this.incident) {
      this.incident.isOpen ||= isOpen;
    }
  }

  private takeText(text: string, line: number): void {
    const isThrown = isException(text);
    const found = this.rules.find(text);
    const isMisleading = found && (isThrown ? BARE_TIMEOUT : MAKES_DO).test(text);
    const match = isMisleading && 'cause' in found.value ? undefined : found;
    const kind = match?.value.kind;
    const isLink = CONNECTOR.test(text);
    const isTraceback = text.startsWith('Traceback (');
    const continues =
      isLink ||
      text.startsWith('Caused by') ||
      ((isThrown || (isTraceback && !this.incident?.isJavaNoise)) && this.incident?.isOpen);
    const incident = (continues && this.incident) || this.begin(text, isThrown, kind);
    if (isThrown || isLink || isTraceback) {
      incident.isOpen = !isThrown;
    }
    incident.hasTraceback ||= isTraceback || text.startsWith('Exception in thread');
    incident.isMuted ||= kind === 'noise-with-trace';
    const clue = this.clueOf(text, line, match, isThrown, incident);
    if (clue && !incident.isMuted && (!incident.clue || isDeeper(clue, incident.clue))) {
      incident.clue = clue;
      incident.failure ??= clue.kind === 'failure' && !isThrown ? clue : undefined;
    }
  }

  private begin(text: string, isThrown: boolean, kind?: Meaning['kind']): Incident {
    this.close();
    const level = isThrown
      ? undefined
      : (loggedLevel(text) ?? (isCaution(text) ? 'warning' : undefined));
    const mayHaveTrace = level === 'error' || (level !== undefined && ANNOUNCES_TRACE.test(text));
    return (this.incident = {
      level,
      isLoss: kind !== undefined && LOSSES.test(text),
      isMuted: false,
      isJavaNoise: kind === 'noise-with-trace' && LOG4J.test(text),
      isFallout: false,
      hasTraceback: false,
      isOpen: kind === 'noise-with-trace' || (kind !== 'noise' && mayHaveTrace)
    });
  }

  private clueOf(
    text: string,
    line: number,
    match: Match<Meaning> | undefined,
    isThrown: boolean,
    incident: Incident
  ): Clue | undefined {
    const { level, isLoss, hasTraceback } = incident;
    const clue = (kind: Clue['kind'], rest?: Partial<Clue>): Clue => ({
      ...{ kind, cause: 'unknown', evidence: excerpt(text, match?.at ?? 0), line },
      ...{ level, isLoss, isThrown, hasTraceback, ...rest }
    });
    const stated = text.startsWith('tether: [') && statedFailure(text)?.cause;
    if (stated) {
      return clue(stated === 'unknown' ? 'failure' : 'proof', { cause: stated });
    }
    const meaning = match?.value;
    if (!meaning) {
      const isError = level === 'error' || (!level && (isComplaint(text) || CRASH.test(text)));
      return isThrown || LOST_TASK.test(text)
        ? clue('exception')
        : isError
          ? clue('error')
          : undefined;
    }
    switch (meaning.kind) {
      case 'noise':
      case 'noise-with-trace':
        return undefined;
      case 'fallout':
        incident.isFallout = true;
        return undefined;
      case 'failure':
        return clue('failure');
      case 'shutdown':
      case 'termination':
      case 'serving':
      case 'work':
      case 'progress':
      case 'success':
      case 'recovery':
        this.tally.takeGoodNews(meaning);
        return undefined;
      default:
        return clue(meaning.kind, meaning);
    }
  }

  private close(): void {
    const { clue, failure, isMuted, isFallout, level } = this.incident ?? {};
    if (clue && !isMuted && level !== 'debug' && !(isFallout && clue.kind === 'error')) {
      this.tally.take(clue);
      if (failure && failure !== clue) {
        this.tally.take(failure);
      }
    } else if (this.incident && !isFallout && !isMuted) {
      this.tally.takeQuiet();
    }
    this.incident = undefined;
  }
}

export function readText(text: string, hasFailed = false): Finding | undefined {
  const reader = new LogReader();
  reader.lines.feed(text);
  return reader.finish(hasFailed);
}
