const GREETING_BYTES = 64;
const LONG_FRAME = 0x02;

/**
 * Whether these first bytes from a ZMQ subscriber hold its subscription. In ZMTP 3 that is the
 * second frame after the greeting; the first is READY.
 */
export function hasSubscribed(bytes: Buffer): boolean {
  let at = GREETING_BYTES;
  for (let frames = 0; frames < 2; frames++) {
    const header = bytes[at] & LONG_FRAME ? 9 : 2;
    if (bytes.length < at + header) {
      return false;
    }
    at += header + (header === 2 ? bytes[at + 1] : Number(bytes.readBigUInt64BE(at + 1)));
  }
  return bytes.length >= at;
}
