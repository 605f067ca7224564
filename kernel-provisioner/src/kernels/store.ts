import fs from 'node:fs';
import path from 'node:path';
import { Logs } from '../logs/files';
import { UserError } from '../util/errors';
import { listFolder, makePrivateFolder, readJson, writeJson } from '../util/files';
import { RECORD_VERSION, type KernelRecord } from './record';

export interface Secrets {
  /** Proves an agent to the service. */
  link: string;
  /** Signs the kernel's messages. */
  key: string;
  engine: Record<string, string>;
}

/** One kernel's folder. Only its owner can enter it. */
export class KernelFolder {
  readonly logs: Logs;
  /** The job writes here, where its nodes can see the folder. */
  readonly outputFile: string;
  readonly endpointFile: string;
  private readonly recordFile: string;
  private readonly secretsFile: string;

  constructor(readonly location: string) {
    this.logs = new Logs(path.join(location, 'logs'));
    this.outputFile = path.join(location, 'job.out');
    this.endpointFile = path.join(location, 'service.json');
    this.recordFile = path.join(location, 'record.json');
    this.secretsFile = path.join(location, 'secrets.json');
  }

  create(secrets: Secrets): void {
    fs.rmSync(this.location, { recursive: true, force: true });
    makePrivateFolder(path.join(this.location, 'logs'));
    fs.writeFileSync(this.outputFile, '', { mode: 0o600 });
    this.logs.append('job', '');
    this.writeSecrets(secrets);
  }

  readRecord(): KernelRecord | undefined {
    const record = readJson(this.recordFile) as { version?: unknown } | undefined;
    if (record !== undefined && record?.version !== RECORD_VERSION) {
      throw new UserError(
        `${this.recordFile} is not a record that this version of Tether can read.`
      );
    }
    return record as KernelRecord | undefined;
  }

  writeRecord(record: KernelRecord): void {
    writeJson(this.recordFile, record);
    if (record.endedAt !== null) {
      fs.rmSync(this.secretsFile, { force: true });
    }
  }

  readSecrets(): Secrets {
    return JSON.parse(fs.readFileSync(this.secretsFile, 'utf8')) as Secrets;
  }

  writeSecrets(secrets: Secrets): void {
    writeJson(this.secretsFile, secrets);
  }
}

export class Store {
  private readonly root: string;

  constructor(stateFolder: string) {
    this.root = path.join(stateFolder, 'kernels');
  }

  ids(): string[] {
    return listFolder(this.root);
  }

  folder(id: string): KernelFolder {
    if (!/^\w[\w.-]{0,127}$/.test(id)) {
      throw new UserError(`"${id}" is not a kernel id.`);
    }
    return new KernelFolder(path.join(this.root, id));
  }
}
