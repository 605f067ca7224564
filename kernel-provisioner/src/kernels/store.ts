import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { Logs } from '../logs/files';
import { UserError } from '../util/errors';
import { listFolder, makePrivateFolder, parseJson, readText, writeJson } from '../util/files';
import { RECORD_VERSION, type KernelRecord } from './record';

const ID = /^\w[\w.-]{0,127}$/;

export interface Secrets {
  /** Proves an agent to the service. */
  link: string;
  /** Signs the kernel's messages. */
  key: string;
  engine: Record<string, string>;
}

const secretsShape = z.object({
  link: z.string(),
  key: z.string(),
  engine: z.record(z.string(), z.string())
});

/** Enough to tell a record from a file that has been cut short, emptied or overwritten. */
const recordOutline = z.object({
  id: z.string(),
  tag: z.string(),
  profile: z.object({ name: z.string(), scheduler: z.string(), engine: z.string() }),
  environment: z.object({}),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
  output: z.object({ read: z.number() }),
  submissions: z.array(z.object({ name: z.string(), jobs: z.array(z.object({})) })),
  agents: z.record(z.string(), z.object({ facts: z.object({}) })),
  workers: z.array(z.object({ agent: z.string() })),
  casualties: z.record(z.string(), z.object({})),
  relapses: z.record(z.string(), z.object({})),
  processes: z.record(z.string(), z.object({}))
});

/** The complaint quotes nothing of the file, which may hold a secret. */
function check<T>(file: string, value: unknown, shape: z.ZodType<T>): T {
  if (!shape.safeParse(value).success) {
    throw new UserError(`${file} is damaged.`);
  }
  return value as T;
}

function readChecked<T>(file: string, shape: z.ZodType<T>): T | undefined {
  const text = readText(file);
  return text === undefined ? undefined : check(file, parseJson(text), shape);
}

/** One kernel's folder. Only its owner can enter it. */
export class KernelFolder {
  readonly logs: Logs;
  /** The job writes here, where its nodes can see the folder. */
  readonly outputFile: string;
  readonly endpointFile: string;
  /** How much is here of the logs that stay on the cluster. */
  readonly fetchedFile: string;
  private readonly recordFile: string;
  private readonly secretsFile: string;

  constructor(readonly location: string) {
    this.logs = new Logs(path.join(location, 'logs'));
    this.outputFile = path.join(location, 'job.out');
    this.endpointFile = path.join(location, 'service.json');
    this.fetchedFile = path.join(location, 'fetched.json');
    this.recordFile = path.join(location, 'record.json');
    this.secretsFile = path.join(location, 'secrets.json');
  }

  create(secrets: Secrets): void {
    this.remove();
    makePrivateFolder(path.join(this.location, 'logs'));
    fs.writeFileSync(this.outputFile, '', { mode: 0o600 });
    this.logs.append('job', '');
    this.writeSecrets(secrets);
  }

  readRecord(): KernelRecord | undefined {
    const record = readChecked(this.recordFile, z.object({ version: z.int() }));
    if (record && record.version > RECORD_VERSION) {
      throw new UserError(
        `${this.recordFile} is from a later version of Tether. Upgrade this one.`
      );
    }
    return record && (check(this.recordFile, record, recordOutline) as unknown as KernelRecord);
  }

  writeRecord(record: KernelRecord): void {
    try {
      writeJson(this.recordFile, record);
    } finally {
      if (record.endedAt !== null) {
        this.revoke();
      }
    }
  }

  /** From now on, every service sends this kernel's agents away. */
  revoke(): void {
    fs.rmSync(this.secretsFile, { force: true });
    for (const script of listFolder(this.location).filter(name => name.endsWith('.sh'))) {
      fs.rmSync(path.join(this.location, script), { force: true });
    }
  }

  get isRevoked(): boolean {
    return !fs.statSync(this.secretsFile, { throwIfNoEntry: false });
  }

  /** When anything was last added to it or replaced. */
  get changedAt(): number {
    return fs.statSync(this.location, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  remove(): void {
    fs.rmSync(this.location, { recursive: true, force: true });
  }

  readSecrets(): Secrets {
    const secrets = readChecked(this.secretsFile, secretsShape);
    if (!secrets) {
      throw new UserError(`${this.secretsFile} is missing.`);
    }
    return secrets;
  }

  writeSecrets(secrets: Secrets): void {
    writeJson(this.secretsFile, secrets);
  }
}

export class Store {
  readonly archives: string;
  private readonly root: string;

  constructor(stateFolder: string) {
    this.archives = path.join(stateFolder, 'archives');
    this.root = path.join(stateFolder, 'kernels');
  }

  get isPresent(): boolean {
    return fs.existsSync(this.root);
  }

  ids(): string[] {
    return listFolder(this.root).filter(name => ID.test(name));
  }

  folder(id: string): KernelFolder {
    if (!ID.test(id)) {
      throw new UserError(`"${id}" is not a kernel id.`);
    }
    return new KernelFolder(path.join(this.root, id));
  }
}
