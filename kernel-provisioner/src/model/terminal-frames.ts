/** The frames between `jupyter tether exec` or `shell` and a process on a node. docs/protocol.md describes them. */

/** The first byte of a frame. Four bytes of length follow, and then the payload. */
export const TerminalFrame = {
  /** JSON, from the service: `{ enter }`. */
  place: 0,
  /** JSON, from the caller: `{ command, size, term }`. With a size, the process gets a terminal. */
  start: 1,
  /** An empty one is the end of the input. */
  input: 2,
  /** JSON: `[rows, columns]`. */
  resize: 3,
  /** JSON: a signal's name. */
  signal: 4,
  output: 5,
  errors: 6,
  /** JSON: the exit status. */
  exit: 7
} as const;

const HEADER_BYTES = 5;

/** One frame as bytes. A payload that is not bytes is sent as JSON. */
export function terminalFrame(type: number, payload: unknown): Buffer {
  const body = Buffer.isBuffer(payload) ? payload : Buffer.from(JSON.stringify(payload));
  const header = Buffer.alloc(HEADER_BYTES, type);
  header.writeUInt32BE(body.length, 1);
  return Buffer.concat([header, body]);
}

/** The frames in a stream of bytes, each as its type and its payload. */
export async function* terminalFrames(
  source: AsyncIterable<Buffer>
): AsyncGenerator<[number, Buffer]> {
  let bytes: Buffer = Buffer.alloc(0);
  const frameEnd = () => HEADER_BYTES + (bytes.length < HEADER_BYTES ? 0 : bytes.readUInt32BE(1));
  for await (const chunk of source) {
    bytes = bytes.length ? Buffer.concat([bytes, chunk]) : chunk;
    for (let end; bytes.length >= (end = frameEnd()); bytes = bytes.subarray(end)) {
      yield [bytes[0], bytes.subarray(HEADER_BYTES, end)];
    }
  }
}
