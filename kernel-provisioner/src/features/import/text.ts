import { UserError } from '../../util/errors';
import { decodeText, EncodingError } from '../../util/text';

/** The size of the largest file that is imported. */
export const MOST_BYTES = 2 ** 20;

const NOT_TEXT = 'This is not a text file of at most 1 MiB. Name a script or its settings.';

function checkedText(bytes: Uint8Array): string {
  if (bytes.length > MOST_BYTES) {
    throw new UserError(NOT_TEXT);
  }
  try {
    return decodeText(bytes);
  } catch (error) {
    throw error instanceof EncodingError
      ? new UserError(
          bytes.includes(0)
            ? `${NOT_TEXT} If it is one, save it as UTF-8.`
            : `Line ${error.line}: ${error.message}`
        )
      : error;
  }
}

/** A file's text as its author saw it, whatever an editor or a web page has done to its spaces and quotes. */
export function plainText(bytes: Uint8Array): string {
  const text = checkedText(bytes);
  if (text.includes('\0')) {
    throw new UserError(NOT_TEXT);
  }
  return text
    .replace(/\r+\n|[\r\u0085\u2028]/g, '\n')
    .replace(/[\u200b\ufeff]/g, '')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/^ *```.*/gm, '')
    .replace(/^[^"\n]*$/gm, line => line.replace(/[“”„]/g, '"'));
}
