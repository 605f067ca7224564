import type { Duplex } from 'node:stream';
import {
  encodeFrames,
  FrameParser,
  FrameType,
  jsonPayload,
  MAX_PAYLOAD,
  type Frame
} from './frames';

/** The time between two heartbeats. */
export const HEARTBEAT_MS = 5000;
const SILENT_BEATS = 4;
const MAX_HELLO_BYTES = 16 * 1024;

/** Is told of a connection's frames, and of its room, heartbeats and end. */
export interface ConnectionListener {
  frame(frame: Frame): void;
  /** All that has arrived has been handed on. */
  caughtUp?(): void;
  writable?(): void;
  beat?(): void;
  closed?(): void;
}

/** Frames over any duplex, whichever end dialled. It closes itself when the peer falls silent. */
export class Connection {
  private readonly parser = new FrameParser(MAX_HELLO_BYTES);
  private readonly timer = setInterval(() => this.beat(), HEARTBEAT_MS);
  private silentBeats = 0;
  private trusted = false;
  private closed = false;

  constructor(
    private readonly duplex: Duplex,
    private listener: ConnectionListener
  ) {
    duplex.on('data', (chunk: Buffer) => this.receive(chunk));
    duplex.on('drain', () => this.listener.writable?.());
    for (const event of ['error', 'end', 'close']) {
      duplex.on(event, () => this.close());
    }
  }

  /** Call once the peer has proved itself. Until then it gets little room and little time. */
  handOver(listener: ConnectionListener): void {
    this.listener = listener;
    this.trusted = true;
    this.parser.maxPayload = MAX_PAYLOAD;
  }

  get writable(): boolean {
    return !this.closed && !this.duplex.writableNeedDrain;
  }

  send(frames: readonly Frame[]): void {
    if (!this.closed) {
      this.duplex.write(encodeFrames(frames));
    }
  }

  refuse(reason: string): void {
    this.listener = { frame: () => undefined };
    const payload = jsonPayload({ reason });
    this.duplex.end(encodeFrames([{ type: FrameType.refuse, stream: 0, number: 0, payload }]));
  }

  close(): void {
    if (this.closed) {
      return;
    }
    this.closed = true;
    clearInterval(this.timer);
    this.duplex.destroy();
    this.listener.closed?.();
  }

  private receive(chunk: Buffer): void {
    if (this.trusted) {
      this.silentBeats = 0;
    }
    try {
      for (const frame of this.parser.feed(chunk)) {
        if (this.closed) {
          return;
        }
        this.listener.frame(frame);
      }
      this.listener.caughtUp?.();
    } catch {
      this.close();
    }
  }

  private beat(): void {
    if (++this.silentBeats > SILENT_BEATS) {
      this.close();
    } else {
      this.listener.beat?.();
    }
  }
}
