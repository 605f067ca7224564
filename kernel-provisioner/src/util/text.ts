/** Turns the bytes of a user's file into text. They are UTF-8, unless a byte-order mark says UTF-16. */
import { isUtf8 } from 'node:buffer';
import type { Transform } from 'node:stream';
import { decodeBuffer, DecodeStream, getEncoding } from 'encoding-sniffer';
import { UserError } from './errors';

/** With an encoding given, the library guesses nothing, and only a byte-order mark overrides it. */
const OPTIONS = { userEncoding: 'UTF-8' };

/** Says that a file is not in an encoding that Tether reads, and from which line. */
export class EncodingError extends UserError {
  constructor(
    message: string,
    readonly line: number
  ) {
    super(message);
  }
}

/** The text of a whole file. Throws an `EncodingError` if a character would be lost or misread. */
export function decodeText(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes);
  const text = decodeBuffer(buffer, OPTIONS);
  if (/\0[^\0]\0/.test(text)) {
    throw new EncodingError(
      'This is not text, or is UTF-16 with no byte-order mark. Save the file as UTF-8.',
      1
    );
  }
  if (getEncoding(buffer, OPTIONS) === 'UTF-8' && !isUtf8(buffer)) {
    const line = text.slice(0, text.indexOf('\ufffd')).split('\n').length;
    throw new EncodingError('This line is in an older encoding. Save the file as UTF-8.', line);
  }
  return text;
}

/** A stream from bytes to text, for a file of any size. A byte that it cannot read becomes U+FFFD. */
export function createTextDecoder(): Transform {
  return new DecodeStream(OPTIONS);
}
