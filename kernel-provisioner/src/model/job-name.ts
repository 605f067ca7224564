/** The names of Tether's jobs. */
import { randomBytes } from 'node:crypto';

const UNIQUE_PART = /tether-[0-9a-f]{12}/g;
const LABEL_LENGTH = 24;

/**
 * A unique name that begins with this label, since squeue shows only eight characters by default.
 * It holds only what every scheduler takes, and Grid Engine takes no digit at the start.
 */
export function newJobName(label: string): string {
  const words = label
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const plain = words
    ?.join('-')
    .replace(/^(?=\d)/, 'n')
    .slice(0, LABEL_LENGTH)
    .replace(/-$/, '');
  return `${plain ? `${plain}-` : ''}tether-${randomBytes(6).toString('hex')}`;
}

/** The short part that makes a job's name unique, or undefined if the job is not Tether's. */
export function uniquePartOf(name: string): string | undefined {
  return name.match(UNIQUE_PART)?.at(-1);
}
