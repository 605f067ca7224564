/** A failure whose message is written for the user, and is shown without a stack. */
export class UserError extends Error {}

/** The user named something that does not exist. */
export class NotFoundError extends UserError {}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Why a folder cannot be written to, and what to do about it. */
export function writeErrorMessage(folder: string, error: unknown): string {
  // Node has no name for EDQUOT, which is 122 on Linux and 69 on macOS.
  const isFull = /^(ENOSPC|EDQUOT|EFBIG|Unknown system error -(122|69))/.test(messageOf(error));
  return isFull
    ? `There is no room in ${folder}. Free some space, or check your quota.`
    : `Tether cannot write to ${folder} (${messageOf(error)}). Check that folder.`;
}
