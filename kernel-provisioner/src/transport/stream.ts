import { Duplex } from 'node:stream';
import { EMPTY, FrameType, ProtocolError } from './frames';

/** How much may be sent on a stream before its reader gives credit. */
export const WINDOW_BYTES = 4 * 2 ** 20;
const MAX_DATA_BYTES = 64 * 1024;

/** What a stream needs of its session. */
export interface StreamOwner {
  sendControl(type: number, stream: number, payload: Buffer): void;
  hasData(stream: LinkStream): void;
  forget(stream: LinkStream): void;
}

/** One byte stream in a session, with a window of its own each way. */
export class LinkStream extends Duplex {
  private sendWindow = WINDOW_BYTES;
  private uncredited = 0;
  private unsent: { bytes: Buffer; done: () => void } | undefined;
  private shut = false;

  constructor(
    readonly id: number,
    readonly isBackground: boolean,
    private readonly owner: StreamOwner
  ) {
    super({ allowHalfOpen: false });
  }

  get canSend(): boolean {
    return this.unsent !== undefined && this.sendWindow > 0;
  }

  /** The payload of the next data frame. Call only while `canSend`. */
  nextPayload(): Buffer {
    const unsent = this.unsent!;
    const piece = unsent.bytes.subarray(0, Math.min(this.sendWindow, MAX_DATA_BYTES));
    this.sendWindow -= piece.length;
    unsent.bytes = unsent.bytes.subarray(piece.length);
    if (!unsent.bytes.length) {
      this.finishWrite();
    }
    return piece;
  }

  receiveData(bytes: Buffer): void {
    this.uncredited += bytes.length;
    if (this.uncredited > WINDOW_BYTES) {
      throw new ProtocolError(`Stream ${this.id} overran its window`);
    }
    if (this.push(bytes)) {
      this.grantCredit();
    }
  }

  receiveCredit(bytes: number): void {
    this.sendWindow += bytes;
    this.owner.hasData(this);
  }

  /** What has arrived can still be read. What is written from now on is dropped. */
  receiveClose(): void {
    this.shut = true;
    this.owner.forget(this);
    this.push(null);
    this.finishWrite();
  }

  override _read(): void {
    this.grantCredit();
  }

  override _write(bytes: Buffer, _encoding: string, done: () => void): void {
    if (this.shut || !bytes.length) {
      done();
      return;
    }
    this.unsent = { bytes, done };
    this.owner.hasData(this);
  }

  override _final(done: () => void): void {
    if (this.sendClose()) {
      this.push(null);
    }
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.unsent = undefined;
    this.sendClose();
    done(error);
  }

  private finishWrite(): void {
    const done = this.unsent?.done;
    this.unsent = undefined;
    done?.();
  }

  private grantCredit(): void {
    if (this.uncredited >= WINDOW_BYTES / 4 && !this.shut) {
      const payload = Buffer.alloc(4);
      payload.writeUInt32BE(this.uncredited);
      this.uncredited = 0;
      this.owner.sendControl(FrameType.credit, this.id, payload);
    }
  }

  private sendClose(): boolean {
    if (this.shut) {
      return false;
    }
    this.shut = true;
    this.owner.forget(this);
    this.owner.sendControl(FrameType.close, this.id, EMPTY);
    return true;
  }
}
