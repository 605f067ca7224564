import type { Cause } from '../../../protocol/views';
import { messageOf, UserError } from '../util/errors';

export interface Failure {
  cause: Cause;
  /** Its first sentence says what happened. The rest is the next step, if the profile gives no better. */
  message: string;
  /** Another program's words. Without them, the message is its own evidence. */
  evidence?: string;
  /** The log that has those words, where the job log does not. */
  source?: string;
}

/** Without whatever else its object holds. */
export function failureIn({ cause, message, evidence, source }: Failure): Failure {
  return { cause, message, ...(evidence && { evidence }), ...(source && { source }) };
}

/** A reason not to submit, for the user. */
export class FailureError extends UserError {
  constructor(
    override readonly cause: Cause,
    private readonly own: string,
    private readonly evidence?: string
  ) {
    super(evidence ? `${own}\n${evidence}` : own);
  }

  get failure(): Failure {
    return { cause: this.cause, message: this.own, evidence: this.evidence };
  }
}

export function failureOfError(error: unknown): Failure {
  return error instanceof FailureError
    ? error.failure
    : { cause: 'unknown', message: messageOf(error) };
}

/** The last line that names an error, or else the last line. */
export function lastErrorLine(output: string): string {
  const lines = output.split('\n').filter(line => /^\S/.test(line));
  const line = lines.findLast(candidate => /(Error|Exception)\b/.test(candidate)) ?? lines.at(-1);
  return line?.slice(0, 500) ?? '';
}
