import { createHash, timingSafeEqual } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Environment } from '../hosts/host';
import { thisHost } from '../hosts/this-host';
import { readAgentFiles } from '../job/agent-files';
import { nodeScript } from '../job/node-script';
import type { Connection } from '../link/connection';
import type { Gate } from '../link/gate';
import type { Endpoint } from '../link/listener';
import type { AgentMessage, Hello } from '../link/messages';
import { isSourceName } from '../logs/files';
import { schedulers } from '../schedulers';
import type { JobHandle, SubmitOutcome } from '../schedulers/scheduler';
import { messageOf } from '../util/errors';
import { readRange } from '../util/files';
import { AgentLinks } from './agent-links';
import type { Action, KernelEvent } from './events';
import type { Poller, Watched } from './poller';
import { startMessage } from './programs';
import { headKey, type KernelRecord } from './record';
import { step } from './step';
import type { KernelFolder, Secrets } from './store';
import type { Vitals } from './view';

const TICK_MS = 1000;
const OUTPUT_CHUNK = 2 ** 20;

export interface Surroundings {
  folder: KernelFolder;
  gate: Gate;
  poller: Poller;
  certificate: string;
  endpoint: Endpoint;
  callerEnvironment: Environment;
  log: Logger;
  onEnded(last: KernelRecord): void;
}

const digest = (text: string) => createHash('sha256').update(text).digest();

/** Feeds one kernel's events to the state function, and carries out what it names. */
export class LiveKernel implements Watched {
  readonly vitals: Vitals = { busy: false, usage: new Map() };
  private readonly timer = setInterval(() => this.hear({ type: 'tick' }), TICK_MS);
  private readonly links = new AgentLinks({
    joined: ({ submission, index, facts }, fresh) =>
      this.hear({ type: 'agent-joined', submission, index, facts, fresh }),
    away: agent => this.hear({ type: 'agent-away', agent }),
    message: (agent, message) => this.hearAgent(agent, message),
    stream: (name, stream) => this.takeLog(name, stream)
  });

  constructor(
    public record: KernelRecord,
    private secrets: Secrets,
    private readonly around: Surroundings
  ) {
    around.poller.watched.add(this);
  }

  /** Gives Jupyter's sockets a kernel process: the first, or the next. */
  async launch(key: string): Promise<void> {
    if (key !== this.secrets.key) {
      this.secrets = { ...this.secrets, key };
      this.around.folder.writeSecrets(this.secrets);
    }
    await this.around.gate.bind();
    this.hear({ type: 'launch' });
  }

  handles(): JobHandle[] {
    return this.record.submissions
      .filter(({ phase }) => phase === 'unsure' || phase === 'submitted')
      .map(({ name }) => this.handle(name));
  }

  /** Whether the agent is one of this kernel's. */
  greet(hello: Hello, received: number, connection: Connection): boolean {
    const known =
      timingSafeEqual(digest(hello.secret), digest(this.secrets.link)) &&
      this.record.submissions.some(({ name }) => name === hello.submission);
    if (known) {
      this.links.accept(hello, received, connection);
    }
    return known;
  }

  hear(event: KernelEvent): void {
    // A job's last output is what explains its end.
    if (event.type === 'tick' || event.type === 'jobs') {
      this.attempt("read the job's output", () => this.readOutput());
    }
    const before = this.record;
    const { record, actions } = step(before, event, Date.now());
    this.record = record;
    const saved =
      isDeepStrictEqual(before, record) ||
      this.attempt('save the record', () => this.around.folder.writeRecord(record));
    for (const action of actions) {
      this.attempt(action.type, () => this.perform(action, saved));
    }
    this.moveGate();
    if (record.endedAt !== null && before.endedAt === null) {
      this.dispose();
    }
  }

  private perform(action: Action, saved: boolean): void {
    const { record, links, around } = this;
    switch (action.type) {
      case 'submit':
        return void this.submit(action.name, saved)
          .catch((error: unknown): SubmitOutcome => ({
            type: 'refused',
            cause: 'unknown',
            message: messageOf(error)
          }))
          .then(outcome => this.hear({ type: 'submit-outcome', name: action.name, outcome }));
      case 'cancel':
        return void schedulers[record.profile.scheduler]
          .cancel(thisHost(record.environment), this.handle(action.name))
          .catch((error: unknown) =>
            around.log.warn(`Cannot cancel ${action.name} yet: ${messageOf(error)}`)
          )
          .then(() => around.poller.poke());
      case 'poll':
        return around.poller.poke();
      case 'start':
        return links.send(
          record.processes[action.name].agent,
          startMessage(record, this.secrets, action.name)
        );
      case 'signal':
        return links.send(record.processes[action.name].agent, action);
      case 'dismiss':
        return links.send(action.agent, { type: 'exit' });
      case 'note':
        return around.folder.logs.append(
          'job',
          `[${new Date().toTimeString().slice(0, 8)}] ${action.text}\n`
        );
    }
  }

  private async submit(name: string, saved: boolean): Promise<SubmitOutcome> {
    const { id, profile, cwd, jupyterPython, environment, submissions } = this.record;
    const { folder, certificate, endpoint, callerEnvironment } = this.around;
    if (!saved) {
      throw new Error(
        `No job was submitted, since ${folder.location} cannot be written. Check your quota.`
      );
    }
    const { endpointFile } = folder;
    const credentials = {
      kernel: id,
      submission: name,
      secret: this.secrets.link,
      certificate,
      endpoint,
      endpointFile
    };
    return schedulers[profile.scheduler].submit(thisHost(environment), {
      ...this.handle(name),
      profile,
      size: submissions.find(submission => submission.name === name)!.size,
      output: folder.outputFile,
      nodeScript: nodeScript({
        profile,
        cwd,
        jupyterPython,
        credentials,
        agentFiles: readAgentFiles()
      }),
      callerEnvironment
    });
  }

  private handle(name: string): JobHandle {
    const { jobs = [], listed } =
      this.record.submissions.find(submission => submission.name === name) ?? {};
    const ids = jobs.filter(({ renamed }) => renamed || !listed).map(({ id }) => id);
    return { name, ids, folder: this.around.folder.location };
  }

  private hearAgent(agent: string, message: AgentMessage): void {
    switch (message.type) {
      case 'process':
        return this.hear(message);
      case 'leaving':
        return this.hear({ type: 'agent-leaving', agent });
      case 'busy':
        this.vitals.busy = message.busy;
        return;
      case 'usage':
        return Object.entries(message.processes).forEach(([name, usage]) =>
          this.vitals.usage.set(name, usage)
        );
    }
  }

  private takeLog(name: string, stream: Duplex): void {
    const source = name.replace(/^log:/, '');
    if (source === name || !isSourceName(source)) {
      stream.destroy();
      return;
    }
    const append = (chunk: Buffer | string) =>
      this.attempt(`write the ${source} log`, () => this.around.folder.logs.append(source, chunk));
    append('');
    stream.on('data', append);
  }

  /** Whole lines only, so that a complaint is never read in halves. */
  private readOutput(): void {
    const { folder } = this.around;
    const from = this.record.output.read;
    const bytes = readRange(folder.outputFile, from, OUTPUT_CHUNK);
    const lines =
      bytes.length === OUTPUT_CHUNK ? bytes : bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    if (lines.length && this.record.endedAt === null) {
      folder.logs.append('job', lines);
      this.hear({ type: 'job-output', text: lines.toString(), read: from + lines.length });
    }
  }

  private moveGate(): void {
    const { gate } = this.around;
    const head = headKey(this.record);
    if (!this.record.open || !this.links.has(head)) {
      gate.hold();
    } else if (!gate.isOpen) {
      void gate.open(port => this.links.open(head, `socket:k-${port}`));
    }
  }

  /** A full disk must not stop a job from being cancelled, nor harm other kernels. */
  private attempt(what: string, work: () => void): boolean {
    try {
      work();
      return true;
    } catch (error) {
      this.around.log.error(`Kernel ${this.record.id}: cannot ${what}: ${messageOf(error)}`);
      return false;
    }
  }

  private dispose(): void {
    clearInterval(this.timer);
    this.around.poller.watched.delete(this);
    this.around.gate.close();
    this.links.dispose();
    this.around.onEnded(this.record);
  }
}
