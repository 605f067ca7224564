import { randomBytes } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import type { Logger } from 'pino';
import type { KernelView } from '../../../src/client/types';
import { engineNames, engines } from '../engines';
import type { Environment } from '../hosts/host';
import { thisHost } from '../hosts/this-host';
import { PYTHON_VARIABLES } from '../job/environment';
import type { Jupyter } from '../jupyter';
import { Gate } from '../link/gate';
import type { Greeter } from '../link/listener';
import type { Logs } from '../logs/files';
import { loadProfiles, pickProfile } from '../profiles/catalog';
import { schedulers } from '../schedulers';
import type { Listeners } from '../service/listeners';
import { messageOf, NotFoundError, UserError } from '../util/errors';
import { writeJson } from '../util/files';
import type { KernelEvent } from './events';
import { LiveKernel } from './live-kernel';
import { Poller } from './poller';
import { newRecord, type KernelRecord } from './record';
import type { Secrets, Store } from './store';
import { viewKernel, viewProcess, type ProcessView } from './view';

export interface LaunchRequest {
  profile: string;
  /** A restart never submits a job. */
  restart: boolean;
  jupyter: Jupyter;
  environment: Environment;
  cwd: string;
  notebook: string | null;
  key: string;
}

/** All of one user's kernels. Those that live, and whose lease this host holds, are looked after. */
export class Registry {
  private readonly live = new Map<string, LiveKernel>();
  /** These never change again. One that a full disk kept from being saved is still known here. */
  private readonly ended = new Map<string, { record: KernelRecord; view: KernelView }>();
  private readonly pollers = new Map<string, Poller>();

  constructor(
    private readonly store: Store,
    private readonly listeners: Listeners,
    private readonly socketFolder: string,
    private readonly log: Logger
  ) {}

  get isIdle(): boolean {
    return this.live.size === 0;
  }

  readonly greet: Greeter = (hello, received, connection) => {
    if (!this.live.get(hello.kernel)?.greet(hello, received, connection)) {
      connection.refuse('This service has no such kernel.');
    }
  };

  /** Takes up the kernels that an earlier service on this host left. */
  async load(): Promise<void> {
    const found: [KernelRecord, Secrets, Gate][] = [];
    for (const record of this.readRecords(this.store.ids())) {
      if (record.endedAt === null && record.owner === os.hostname()) {
        await this.guard(record.id, async () => {
          const gate = new Gate(this.socketPrefix(record));
          await gate.bind();
          found.push([record, this.store.folder(record.id).readSecrets(), gate]);
        });
      }
    }
    // All are taken up at once: an agent that dials before its kernel is known would be sent away.
    await Promise.all(
      found.map(([record, secrets, gate]) =>
        this.guard(record.id, async () =>
          (await this.adopt(record, secrets, gate, {})).hear({ type: 'loaded' })
        )
      )
    );
  }

  /** Gives the prefix of the kernel's sockets. */
  async launch(id: string, request: LaunchRequest): Promise<string> {
    if (!request.restart && this.live.has(id)) {
      throw new UserError(
        `A kernel with the id ${id} has a job already. Stop it first: jupyter tether stop ${id}`
      );
    }
    const kernel = request.restart ? this.live.get(id) : await this.create(id, request);
    await kernel?.launch(request.key);
    return this.socketPrefix(this.record(id));
  }

  /** Telling a kernel that has ended does nothing. */
  tell(id: string, event: KernelEvent): void {
    const { owner, endedAt } = this.record(id);
    if (!this.live.has(id) && endedAt === null) {
      throw new UserError(`This kernel belongs to the Tether on ${owner}. Run the command there.`);
    }
    this.live.get(id)?.hear(event);
  }

  process(id: string): ProcessView {
    return viewProcess(this.record(id), this.live.get(id)?.vitals);
  }

  private record(id: string): KernelRecord {
    const record =
      (this.live.get(id) ?? this.ended.get(id))?.record ?? this.store.folder(id).readRecord();
    if (!record) {
      throw new NotFoundError(`There is no kernel ${id}. List them with: jupyter tether ls --all`);
    }
    return record;
  }

  logs(id: string): Logs {
    return this.store.folder(this.record(id).id).logs;
  }

  /** Newest first. */
  views(): KernelView[] {
    const ids = [...new Set([...this.live.keys(), ...this.store.ids()])];
    const views = ids.flatMap(
      id => this.ended.get(id)?.view ?? this.readRecords([id]).map(record => this.view(record))
    );
    return views.sort((a, b) => b.createdAt - a.createdAt);
  }

  private view(record: KernelRecord): KernelView {
    const view = viewKernel(
      record,
      this.store.folder(record.id).logs.sources(),
      this.live.get(record.id)?.vitals
    );
    if (record.endedAt !== null) {
      this.ended.set(record.id, { record, view });
    }
    return view;
  }

  private readRecords(ids: string[]): KernelRecord[] {
    return ids.flatMap(id => {
      try {
        return this.live.get(id)?.record ?? this.store.folder(id).readRecord() ?? [];
      } catch (error) {
        this.log.debug(`Passing over kernel ${id}: ${messageOf(error)}`);
        return [];
      }
    });
  }

  private async create(id: string, request: LaunchRequest): Promise<LiveKernel> {
    const { jupyter, cwd, notebook, key } = request;
    const profile = pickProfile(loadProfiles(jupyter, engineNames), request.profile);
    const pick = (names: RegExp) =>
      Object.fromEntries(Object.entries(request.environment).filter(([name]) => names.test(name)));
    const tag = `tether-${randomBytes(6).toString('hex')}`;
    const launch = {
      id,
      owner: os.hostname(),
      tag,
      profile,
      notebook,
      cwd,
      jupyterPython: { executable: jupyter.python, variables: pick(PYTHON_VARIABLES) },
      environment: pick(schedulers[profile.scheduler].variables)
    };
    const record = newRecord(launch, Date.now());
    const gate = new Gate(this.socketPrefix(record));
    const engine = (await engines[profile.engine].cluster?.createSecrets()) ?? {};
    const secrets = { link: randomBytes(32).toString('hex'), key, engine };
    this.store.folder(id).create(secrets);
    this.ended.delete(id);
    return this.adopt(record, secrets, gate, request.environment);
  }

  private async adopt(
    record: KernelRecord,
    secrets: Secrets,
    gate: Gate,
    callerEnvironment: Environment
  ): Promise<LiveKernel> {
    const folder = this.store.folder(record.id);
    const { certificate, endpoint } = await this.listeners.open(
      schedulers[record.profile.scheduler].reach,
      this.greet
    );
    writeJson(folder.endpointFile, endpoint);
    const kernel = new LiveKernel(record, secrets, {
      ...{ folder, gate, certificate, endpoint, callerEnvironment },
      poller: this.pollerFor(record),
      log: this.log,
      onEnded: last => {
        this.live.delete(last.id);
        this.view(last);
      }
    });
    this.live.set(record.id, kernel);
    return kernel;
  }

  /** Kernels share a query if the same command reaches the same scheduler for them. */
  private pollerFor({ profile, environment }: KernelRecord): Poller {
    const key = JSON.stringify([profile.scheduler, Object.entries(environment).sort()]);
    const poller =
      this.pollers.get(key) ?? new Poller(schedulers[profile.scheduler], thisHost(environment));
    this.pollers.set(key, poller);
    return poller;
  }

  private socketPrefix({ tag }: KernelRecord): string {
    return path.join(this.socketFolder, tag);
  }

  private async guard(id: string, work: () => Promise<void>): Promise<void> {
    await work().catch((error: unknown) =>
      this.log.error(`Cannot take up kernel ${id}: ${messageOf(error)}`)
    );
  }
}
