/** The link's frames, as docs/protocol.md lays them out. */

export const FrameType = {
  hello: 0,
  ack: 1,
  refuse: 2,
  message: 3,
  open: 4,
  data: 5,
  credit: 6,
  close: 7
} as const;

export interface Frame {
  type: number;
  stream: number;
  number: number;
  payload: Buffer;
}

export const HEADER_BYTES = 17;
export const MAX_PAYLOAD = 2 ** 21;
export const EMPTY = Buffer.alloc(0);

export class ProtocolError extends Error {}

export function encodeFrames(frames: readonly Frame[]): Buffer {
  const size = frames.reduce((sum, frame) => sum + HEADER_BYTES + frame.payload.length, 0);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const { type, stream, number, payload } of frames) {
    at = bytes.writeUInt8(type, at);
    at = bytes.writeUInt32BE(stream, at);
    at = bytes.writeBigUInt64BE(BigInt(number), at);
    at = bytes.writeUInt32BE(payload.length, at);
    at += payload.copy(bytes, at);
  }
  return bytes;
}

export function jsonPayload(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** Cuts frames out of a byte stream, however it is chunked. */
export class FrameParser {
  private chunks: Buffer[] = [];
  private buffered = 0;
  private needed = HEADER_BYTES;

  constructor(public maxPayload = MAX_PAYLOAD) {}

  *feed(chunk: Buffer): Generator<Frame> {
    this.chunks.push(chunk);
    this.buffered += chunk.length;
    while (this.buffered >= this.needed) {
      const bytes = this.chunks.length === 1 ? this.chunks[0] : Buffer.concat(this.chunks);
      this.chunks = [bytes];
      const length = bytes.readUInt32BE(13);
      if (bytes[0] > FrameType.close || length > this.maxPayload) {
        throw new ProtocolError(`Bad frame: type ${bytes[0]}, ${length} bytes`);
      }
      const end = HEADER_BYTES + length;
      this.needed = end;
      if (bytes.length < end) {
        return;
      }
      this.chunks = bytes.length > end ? [bytes.subarray(end)] : [];
      this.buffered -= end;
      this.needed = HEADER_BYTES;
      yield {
        type: bytes[0],
        stream: bytes.readUInt32BE(1),
        number: Number(bytes.readBigUInt64BE(5)),
        payload: bytes.subarray(HEADER_BYTES, end)
      };
    }
  }
}
