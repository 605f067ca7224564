const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\f': '\\f' };

function escape(text: string): string {
  return text.replace(/[\\\n\r\t\f =:#!]/g, character => ESCAPES[character] ?? `\\${character}`);
}

/**
 * Writes properties in Java's format. A file keeps secrets out of argv, and spaces and quotes
 * intact.
 */
export function propertiesFile(properties: Record<string, string>): string {
  return Object.entries(properties)
    .map(([key, value]) => `${escape(key)}=${escape(value)}\n`)
    .join('');
}

function unescape(text: string): string {
  const plain = Object.fromEntries(Object.entries(ESCAPES).map(([is, written]) => [written, is]));
  return text.replace(/\\(u[0-9a-fA-F]{4}|.)/g, (whole, what: string) =>
    what.length > 1 ? String.fromCharCode(parseInt(what.slice(1), 16)) : (plain[whole] ?? what)
  );
}

/** Reads a file such as spark-defaults.conf. */
export function parseProperties(text: string): Record<string, string> {
  const entry =
    /^[ \t\f]*(?![ \t\f#!])((?:\\.|[^\\\s=:])+)[ \t\f]*[=:]?[ \t\f]*((?:\\\n|\\.|[^\\\n])*)/gm;
  return Object.fromEntries(
    [...text.replace(/\r\n?/g, '\n').matchAll(entry)].map(([, key, value]) => [
      unescape(key),
      unescape(value.replace(/\\\n[ \t\f]*/g, ''))
    ])
  );
}
