/** The link's frames, as docs/protocol.md lays them out. */

/** The number of each type of frame. */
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

/** One unit on the link. `stream` is 0 where it belongs to none. */
export interface Frame {
  type: number;
  stream: number;
  number: number;
  payload: Buffer;
}

/** The size of a frame without its payload. */
export const HEADER_BYTES = 17;
/** The largest payload that a proven peer may send. */
export const MAX_PAYLOAD = 2 ** 21;
/** The payload of a frame that has none. */
export const EMPTY = Buffer.alloc(0);

/** The peer has broken the protocol. That ends the connection, but not the session. */
export class ProtocolError extends Error {}

/** These frames as bytes, in one buffer. */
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

/** A value as a frame's payload. */
export function jsonPayload(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** Cuts frames out of a byte stream, however it is chunked. It holds at most one frame. */
export class FrameParser {
  /** The start of a frame that has not all come. It is as long as the frame is known to be. */
  private partial = EMPTY;
  private filled = 0;

  constructor(public maxPayload = MAX_PAYLOAD) {}

  get heldBytes(): number {
    return this.partial.length;
  }

  *feed(chunk: Buffer): Generator<Frame> {
    while (chunk.length) {
      const whole = this.filled ? Infinity : this.lengthOf(chunk);
      if (whole <= chunk.length) {
        yield frameOf(chunk.subarray(0, whole));
        chunk = chunk.subarray(whole);
        continue;
      }
      this.grow(HEADER_BYTES);
      const copied = chunk.copy(this.partial, this.filled);
      this.filled += copied;
      chunk = chunk.subarray(copied);
      this.grow(this.lengthOf(this.partial.subarray(0, this.filled)));
      if (this.filled === this.partial.length) {
        const bytes = this.partial;
        [this.partial, this.filled] = [EMPTY, 0];
        yield frameOf(bytes);
      }
    }
  }

  /** Of the frame that starts here, or of a header while that is not whole. */
  private lengthOf(bytes: Buffer): number {
    if (bytes.length < HEADER_BYTES) {
      return HEADER_BYTES;
    }
    const length = bytes.readUInt32BE(13);
    if (bytes[0] > FrameType.close || length > this.maxPayload) {
      throw new ProtocolError(`Bad frame: type ${bytes[0]}, ${length} bytes`);
    }
    return HEADER_BYTES + length;
  }

  private grow(length: number): void {
    if (length > this.partial.length) {
      this.partial = Buffer.concat([this.partial], length);
    }
  }
}

function frameOf(bytes: Buffer): Frame {
  return {
    type: bytes[0],
    stream: bytes.readUInt32BE(1),
    number: Number(bytes.readBigUInt64BE(5)),
    payload: bytes.subarray(HEADER_BYTES)
  };
}
