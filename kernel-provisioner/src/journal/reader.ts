/** Reads a journal's records. It remembers where each output lies, and holds none in memory. */
import type { FileHandle } from 'node:fs/promises';
import type { Execution, Output } from '../../../protocol/executions';
import { openIfPresent, parseJson } from '../util/files';
import { journalFiles, positionOf, type Position } from './files';

const CHUNK_BYTES = 2 ** 20;
const [TAB, NEWLINE] = [9, 10];

/** An output, a stretch of a stream, or the code, and where its JSON lies. */
export interface Part {
  key: number;
  type: string;
  revision: number;
  offset: number;
  size: number;
}

/** What the agent records of an execution, besides its code and outputs. */
export type Fields = Omit<Execution, 'id' | 'code' | 'revision' | 'isSettled' | 'isUnwanted'> & {
  /** Whether the kernel's process ended while it ran. */
  isCutShort: boolean;
};

/** One execution in a journal. */
export interface Entry {
  id: string;
  revision: number;
  fields: Fields;
  /** In their order. The code has the key 0. */
  parts: Map<number, Part>;
}

interface Header {
  id?: string;
  revision: number;
  put?: number;
  type: string;
  drop?: number[];
  fields?: Fields;
}

/** A journal as it is at one moment. */
export interface Snapshot {
  /** In the order in which they were taken. */
  entries: Entry[];
  revision: number;
  code(entry: Entry): Promise<string>;
  output(part: Part): Promise<Output>;
}

/** The index of one kernel's journal. Each read goes on from where the last one stopped. */
export class JournalReader {
  private readonly paths: string[];
  private entries = new Map<string, Entry>();
  /** An execution's state is its last record in a batch, and its parts count from then on. */
  private pending: { header: Header; offset: number; size: number }[] = [];
  private read = { path: '', generation: 0, size: 0 };
  private revision = 0;
  private last: Promise<unknown> = Promise.resolve();

  constructor(folder: string, fromNode = journalFiles(folder).fromNode) {
    this.paths = [journalFiles(folder).copy, fromNode];
  }

  /** Brings the index up to date from the copy that goes furthest, and lets `work` read that. */
  use<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    const result = this.last.then(async () => {
      const files: FileHandle[] = [];
      try {
        let best: (Position & { path: string; file: FileHandle }) | undefined;
        for (const path of this.paths) {
          const file = await openIfPresent(path);
          const found = file && files.push(file) && { ...(await positionOf(file)), path, file };
          if (
            found &&
            (!best || (found.generation - best.generation || found.size - best.size) > 0)
          ) {
            best = found;
          }
        }
        await this.catchUp(best);
        return await work(this.snapshotOf(best?.file));
      } finally {
        await Promise.all(files.map(file => file.close()));
      }
    });
    this.last = result.catch(() => undefined);
    return result;
  }

  private snapshotOf(file: FileHandle | undefined): Snapshot {
    const read = async (part?: Part) => {
      const bytes = Buffer.alloc(part?.size ?? 0);
      await file?.read(bytes, { position: part?.offset });
      return parseJson(bytes.toString());
    };
    return {
      entries: [...this.entries.values()],
      revision: this.revision,
      code: async ({ parts }) => ((await read(parts.get(0))) as string | undefined) ?? '',
      output: async part => ({
        data: {},
        ...((await read(part)) as object),
        output_type: part.type
      })
    };
  }

  private async catchUp(copy?: Position & { path: string; file: FileHandle }): Promise<void> {
    const { path = '', generation = 0, size = 0 } = copy ?? {};
    if (path !== this.read.path || generation !== this.read.generation || size < this.read.size) {
      [this.entries, this.pending, this.revision] = [new Map<string, Entry>(), [], 0];
      this.read = { path, generation, size: 0 };
    }
    // A record's header is the part of its line before a tab. The rest may be far larger than a chunk.
    let header: Buffer[] = [];
    let payloadAt = -1;
    for (let position = this.read.size; copy && position < size;) {
      const space = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - position));
      const chunk = space.subarray(0, (await copy.file.read(space, { position })).bytesRead);
      for (let at = 0; at < chunk.length;) {
        const found = chunk.indexOf(payloadAt < 0 ? TAB : NEWLINE, at);
        const end = found < 0 ? chunk.length : found;
        if (payloadAt < 0) {
          header.push(chunk.subarray(at, end));
          payloadAt = found < 0 ? -1 : position + end + 1;
        } else if (found >= 0) {
          this.take(Buffer.concat(header).toString(), payloadAt, position + end - payloadAt);
          [header, payloadAt, this.read.size] = [[], -1, position + end + 1];
        }
        at = end + 1;
      }
      position += chunk.length || size;
    }
  }

  private take(line: string, offset: number, size: number): void {
    const header = parseJson(line) as Header | undefined;
    if (!header?.id) {
      return;
    }
    const { id, revision, fields } = header;
    if (!fields) {
      this.pending.push({ header, offset, size });
      return;
    }
    const parts = this.entries.get(id)?.parts ?? new Map<number, Part>();
    for (const { header: each, ...place } of this.pending.splice(0)) {
      each.drop?.forEach(key => parts.delete(key));
      if (each.put !== undefined && each.id === id) {
        parts.set(each.put, { key: each.put, type: each.type, revision: each.revision, ...place });
      }
    }
    this.entries.set(id, { id, revision, fields, parts });
    this.revision = Math.max(this.revision, revision);
  }
}
