const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\f': '\\f' };

function escape(text: string): string {
  return text.replace(/[\\\n\r\t\f =:#!]/g, character => ESCAPES[character] ?? `\\${character}`);
}

/** Java's properties format. A file keeps secrets out of argv, and spaces and quotes intact. */
export function propertiesFile(properties: Record<string, string>): string {
  return Object.entries(properties)
    .map(([key, value]) => `${escape(key)}=${escape(value)}\n`)
    .join('');
}
