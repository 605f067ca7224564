import { encodingOf } from '../../profiles/document';
import { UserError } from '../../util/errors';

export const MOST_BYTES = 2 ** 20;

function decode(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder(encoding === 'utf-8' ? 'windows-1252' : encoding).decode(bytes);
  }
}

/** A file as its author saw it, whatever an editor or a web page has done to it. */
export function plainText(bytes: Uint8Array): string {
  const text = decode(bytes)
    .replace(/\r+\n|[\r\u0085\u2028]/g, '\n')
    .replace(/[\u200b\ufeff]/g, '')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/^ *```.*/gm, '')
    .replace(/^[^"\n]*$/gm, line => line.replace(/[“”„]/g, '"'));
  if (bytes.length > MOST_BYTES || text.includes('\0')) {
    throw new UserError('This is not a text file of at most 1 MiB. Name a script or its settings.');
  }
  return text;
}
