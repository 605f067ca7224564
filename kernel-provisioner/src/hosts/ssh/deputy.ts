/** The service's end of the frames that `login/remote_helper.py` speaks: many channels over one pipe. */
import { Duplex, type Readable, type Writable } from 'node:stream';

const [OPEN, READY, DATA, ERRORS, TAKEN, END, CLOSE, BEAT] = [0, 1, 2, 3, 4, 5, 6, 7];
const HEADER_BYTES = 9;
const CHUNK = 65536;
const WINDOW = 64;
const BEAT_MS = 5000;
const SILENT_BEATS = 4;

export type Order =
  | { task: 'run'; command: string[]; env: Record<string, string> }
  | { task: 'read'; file: string; offset: number; most: number }
  | { task: 'dial'; address: string; port: number }
  | { task: 'listen'; ports: number[]; loopback: boolean };

/** Empty if the channel was cut. */
export interface Outcome {
  code?: number | null;
  offset?: number;
  error?: string;
}

type Send = (kind: number, payload?: Buffer) => void;

/** It emits `ready` with the deputy's word, `errors` with a command's, and `call` with a listener's new channel. */
export class Channel extends Duplex {
  private settle: (outcome: Outcome) => void = () => undefined;
  readonly outcome = new Promise<Outcome>(resolve => (this.settle = resolve));
  private room = WINDOW;
  private owed = 0;
  private resumeWriting: (() => void) | undefined;

  constructor(private readonly send: Send) {
    super({ highWaterMark: CHUNK });
  }

  /** What the deputy says once it has dialled, or is listening. */
  ready<T>(): Promise<T> {
    return new Promise((resolve, reject) => {
      this.once('ready', resolve);
      void this.outcome.then(({ error }) => reject(new Error(error ?? 'the connection was cut')));
    });
  }

  receive(kind: number, payload: Buffer): void {
    if (kind === DATA) {
      this.owed++;
      if (this.push(payload)) {
        this._read();
      }
    } else if (kind === ERRORS) {
      this.emit('errors', payload);
      this.send(TAKEN);
    } else if (kind === TAKEN) {
      this.room++;
      this.resumeWriting?.();
    } else if (kind === READY) {
      this.emit('ready', JSON.parse(payload.toString()));
    } else if (kind === CLOSE) {
      this.settle(JSON.parse(payload.toString()) as Outcome);
      this.once('end', () => this.destroy()).push(null);
    }
  }

  override _read(): void {
    for (; this.owed; this.owed--) {
      this.send(TAKEN);
    }
  }

  override _writev(parts: { chunk: Buffer }[], done: () => void): void {
    let rest = Buffer.concat(parts.map(({ chunk }) => chunk));
    this.resumeWriting = () => {
      for (; rest.length && this.room; this.room--, rest = rest.subarray(CHUNK)) {
        this.send(DATA, rest.subarray(0, CHUNK));
      }
      if (!rest.length) {
        this.resumeWriting = undefined;
        done();
      }
    };
    this.resumeWriting();
  }

  override _final(done: () => void): void {
    this.send(END);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.send(CLOSE);
    this.settle({});
    done(error);
  }
}

export class Deputy {
  private readonly channels = new Map<number, Channel>();
  private readonly timer = setInterval(() => this.beat(), BEAT_MS).unref();
  private unread: Buffer = Buffer.alloc(0);
  private lastNumber = -1;
  private silentBeats = 0;
  private hasSpoken = false;
  isClosed = false;

  constructor(
    private readonly input: Writable,
    output: Readable,
    private readonly listener: { started(): void; closed(): void }
  ) {
    output.on('data', (chunk: Buffer) => this.receive(chunk));
  }

  get fellSilent(): boolean {
    return this.silentBeats > SILENT_BEATS;
  }

  open(order: Order): Channel {
    const number = (this.lastNumber += 2);
    this.send(OPEN, number, Buffer.from(JSON.stringify(order)));
    const channel = this.enlist(number);
    return this.isClosed ? channel.destroy() : channel;
  }

  close(): void {
    if (!this.isClosed) {
      this.isClosed = true;
      clearInterval(this.timer);
      this.channels.forEach(channel => channel.destroy());
      this.listener.closed();
    }
  }

  private enlist(number: number): Channel {
    const channel = new Channel((kind, payload) => this.send(kind, number, payload));
    this.channels.set(number, channel);
    return channel.on('close', () => this.channels.delete(number));
  }

  private send(kind: number, number: number, payload: Buffer = Buffer.alloc(0)): void {
    const header = Buffer.alloc(HEADER_BYTES, kind);
    header.writeUInt32BE(number, 1);
    header.writeUInt32BE(payload.length, 5);
    if (!this.isClosed) {
      this.input.write(Buffer.concat([header, payload]));
    }
  }

  private receive(chunk: Buffer): void {
    this.silentBeats = 0;
    this.unread = this.unread.length ? Buffer.concat([this.unread, chunk]) : chunk;
    while (this.unread.length >= HEADER_BYTES && !this.isClosed) {
      const frame = this.unread;
      const end = HEADER_BYTES + frame.readUInt32BE(5);
      if (end > HEADER_BYTES + CHUNK) {
        return this.close();
      }
      if (frame.length < end) {
        return;
      }
      this.unread = frame.subarray(end);
      this.dispatch(frame[0], frame.readUInt32BE(1), frame.subarray(HEADER_BYTES, end));
    }
  }

  private dispatch(kind: number, number: number, payload: Buffer): void {
    if (!this.hasSpoken) {
      this.hasSpoken = true;
      this.listener.started();
    } else if (kind === OPEN) {
      const { listener } = JSON.parse(payload.toString()) as { listener: number };
      const caller = this.enlist(number);
      if (!this.channels.get(listener)?.emit('call', caller)) {
        caller.destroy();
      }
    } else {
      this.channels.get(number)?.receive(kind, payload);
    }
  }

  /** Beats are counted and not timed, so that a laptop which wakes gives its connection a chance. */
  private beat(): void {
    this.silentBeats++;
    if (this.fellSilent) {
      this.close();
    } else if (this.hasSpoken) {
      this.send(BEAT, 0);
    }
  }
}
