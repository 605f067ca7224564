import type { Cause } from '../../../protocol/views';
import { messageOf, UserError } from '../util/errors';

/** Why a job, a kernel or a worker failed: a cause, a message for the user, and evidence. */
export interface Failure {
  cause: Cause;
  /** Its first sentence says what happened. The rest is the next step, if the profile gives no better. */
  message: string;
  /** Another program's words. Without them, the message is its own evidence. */
  evidence?: string;
  /** The log that has those words, where the job log does not. */
  source?: string;
}

/** Copies only the fields of a `Failure` out of a larger object. */
export function failureIn({ cause, message, evidence, source }: Failure): Failure {
  return { cause, message, ...(evidence && { evidence }), ...(source && { source }) };
}

/** An error that carries a `Failure`, such as a reason not to submit a job. */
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

/** The `Failure` that an error carries, or else one of unknown cause with the error's message. */
export function failureOfError(error: unknown): Failure {
  return error instanceof FailureError
    ? error.failure
    : { cause: 'unknown', message: messageOf(error) };
}

/** The last line of a program's output that names an error, or else its last line. */
export function lastErrorLine(output: string): string {
  const lines = output.split('\n').filter(line => /^\S/.test(line));
  const line = lines.findLast(candidate => /(Error|Exception)\b/.test(candidate)) ?? lines.at(-1);
  return line?.slice(0, 500) ?? '';
}
