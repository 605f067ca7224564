/** A failure whose message is written for the user, and is shown without a stack. */
export class UserError extends Error {}

/** The user named something that does not exist. */
export class NotFoundError extends UserError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
