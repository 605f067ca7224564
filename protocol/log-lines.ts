/** What one line of a log is, by its looks. The service and the panel both go by this. */
import type { Level } from './views';

/** A record names its level before its message. */
const PREFIX_CHARACTERS = 110;
const NAMED = /\b(?:FATAL|CRITICAL|SEVERE|ERROR|WARN|WARNING|INFO|DEBUG|TRACE)\b/;
/** Jupyter's and glog's. */
const LETTERED = /^\[?([CFEWID])(?: \d{2,4}[-:]|\d{4} \d| tensorflow\/)/;
const COMPLAINT = /(?:^|: |\] |^# )(?:error|fatal(?: \w+ error| error)?|critical)\b[: ]/i;
const CAUTION = /(?:^|: )(?:\w*warning|note):/i;
const EXCEPTION =
  /^(?:Caused by: |Exception in thread "[^"]{0,200}" |: )?(?:[\w$]{1,60}\.){0,12}(?:[A-Z_][\w$]{0,80})?(?:Error|Exception|Throwable|NotFound|Interrupt|KilledWorker)(?:[:(]|$| {3,}Traceback)/;
const FRAME = /^\s*(?:at [\w$./<>@-]+ ?\(|\.\.\. \d+ (?:more|common frames)|File "[^"]*", line \d)/;
// eslint-disable-next-line no-control-regex -- colours, cursor movements and padding
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]/g;

export const LEVELS: Level[] = ['debug', 'info', 'warning', 'error'];
const INITIALS: Record<string, Level> = { W: 'warning', I: 'info', D: 'debug', T: 'debug' };

export function withoutCodes(line: string): string {
  return line.replace(TERMINAL_CODES, '');
}

/** The level that a logger gave the line, if one wrote it. */
export function loggedLevel(line: string): Level | undefined {
  const initial = LETTERED.exec(line)?.[1] ?? NAMED.exec(line.slice(0, PREFIX_CHARACTERS))?.[0][0];
  return initial ? (INITIALS[initial] ?? 'error') : undefined;
}

/** Such as `sbatch: error: …`. */
export function isComplaint(line: string): boolean {
  return COMPLAINT.test(line.slice(0, PREFIX_CHARACTERS));
}

export function isCaution(line: string): boolean {
  return CAUTION.test(line.slice(0, 3 * PREFIX_CHARACTERS));
}

/** The line of a trace that names what was thrown. */
export function isException(line: string): boolean {
  return EXCEPTION.test(line) || line.startsWith('Caused by: ');
}

export function isFrame(line: string): boolean {
  return FRAME.test(line);
}

/** Gives each line of a log its level. A line that is indented continues the one before. */
export class LevelTracker {
  private level: Level = 'info';

  next(line: string): Level {
    if (/^\S/.test(line)) {
      const isError =
        isException(line) || isComplaint(line) || /^(Traceback \(|tether: \[)/.test(line);
      this.level = loggedLevel(line) ?? (isError ? 'error' : isCaution(line) ? 'warning' : 'info');
    }
    return this.level;
  }
}

export function reaches(level: Level, least: Level): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(least);
}

/** The same for lines that differ only in times, ids and addresses. */
export function shapeOf(line: string): string {
  return line.replace(/(?:0x)?[\da-f]{6,}\b|\d+/g, '0').trim();
}
