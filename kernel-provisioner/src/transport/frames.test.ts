import fc from 'fast-check';
import { encodeFrames, FrameParser, HEADER_BYTES, ProtocolError, type Frame } from './frames';

const MOST = 300;

function parse(bytes: Buffer, sizes: number[]): { frames: Frame[]; refused: boolean } {
  const parser = new FrameParser(MOST);
  const frames: Frame[] = [];
  try {
    for (let at = 0, turn = 0; at < bytes.length; at += sizes[turn++ % sizes.length]) {
      for (const frame of parser.feed(bytes.subarray(at, at + sizes[turn % sizes.length]))) {
        frames.push(frame);
      }
      expect(parser.heldBytes <= HEADER_BYTES + MOST).toBe(true);
    }
  } catch (error) {
    expect(error).toBeInstanceOf(ProtocolError);
    return { frames, refused: true };
  }
  return { frames, refused: false };
}

test('fuzzed: the parser gives frames or refuses, the same for any chunking, and holds one frame', () => {
  const frame = fc.record({
    type: fc.nat(7),
    stream: fc.nat(),
    number: fc.nat(),
    payload: fc.uint8Array({ maxLength: MOST, size: 'medium' }).map(bytes => Buffer.from(bytes))
  });
  const outcomes = new Set<boolean>();
  fc.assert(
    fc.property(
      fc.array(frame, { minLength: 1, maxLength: 5 }),
      fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 6 }),
      fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 }),
      (frames, damage, sizes) => {
        const bytes = encodeFrames(frames);
        damage.forEach(([at, byte]) => (bytes[at % bytes.length] = byte));
        const parsed = parse(bytes, sizes);
        expect(parsed).toEqual(parse(bytes, [bytes.length]));
        expect(damage.length ? parsed.frames : frames).toEqual(parsed.frames);
        outcomes.add(parsed.refused);
      }
    ),
    { seed: 1, numRuns: 2000 }
  );
  expect(outcomes.size).toBe(2);
});
