import { createHash, timingSafeEqual } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Samples } from '../../../protocol/views';
import type { Connection } from '../link/connection';
import type { Gate } from '../link/gate';
import type { AgentMessage, Hello, SignalName } from '../../../protocol/link';
import { isSourceName } from '../logs/files';
import { watchForRelapses } from '../logs/relapses';
import { engineOf } from '../pairings';
import { messageOf, UserError } from '../util/errors';
import { AgentLinks } from './agent-links';
import { holdOf } from './detached';
import { Errands, type Supplies } from './errands';
import type { Action, KernelEvent } from './events';
import { Gauges } from './gauges';
import { Grip } from './grip';
import { Inbox } from './inbox';
import type { Lease } from './lease';
import { prepareMessage, startMessage } from './programs';
import { agentKey, headKey, type Holder, type KernelRecord } from './record';
import { ordersOf } from './retirement';
import { Scribe } from './scribe';
import { step } from './step';
import type { Secrets } from './store';
import { stateOf, viewPages, type Vitals } from './view';

const TICK_MS = 1000;
const SLEEP_MS = 60_000;
const REMARK_MS = 10 * 60_000;

export interface Surroundings extends Supplies {
  lease: Lease;
  gate: Gate;
  /** It has ended, or another service has taken it over. */
  onGone(last: KernelRecord): void;
}

const digest = (text: string) => createHash('sha256').update(text).digest();

/** Feeds one kernel's events to the state function, and carries out what it names. */
export class LiveKernel {
  private readonly gauges: Gauges;
  private cancelAt: number | null = null;
  /** The orders that the head's present session has been sent. */
  private sentOrders = '';
  private remark = { text: '', until: 0 };
  private traffic = { bytes: 0, isQuiet: false };
  private heardAt = Date.now();
  private isGone = false;
  private markGone = (): void => undefined;
  private readonly gone = new Promise<void>(resolve => (this.markGone = resolve));
  private readonly log: Logger;
  private readonly scribe: Scribe;
  private readonly errands: Errands;
  private readonly inbox = new Inbox<KernelEvent>(events => this.take(events));
  private readonly grip = new Grip();
  private readonly timer = setInterval(() => this.tick(), TICK_MS);
  private readonly links = new AgentLinks({
    joined: ({ submission, index, facts }, fresh) => {
      const agent = agentKey(submission, index);
      this.sentOrders = fresh && agent === headKey(this.record) ? '' : this.sentOrders;
      this.hearFrom(agent, { type: 'agent-joined', submission, index, facts, fresh });
    },
    away: agent => this.hearFrom(agent, { type: 'agent-away', agent }),
    message: (agent, message) => this.hearAgent(agent, message),
    stream: (name, stream) => this.takeLog(name, stream)
  });

  constructor(
    public record: KernelRecord,
    public secrets: Secrets,
    private readonly around: Surroundings
  ) {
    this.log = around.log;
    this.gauges = new Gauges(record.spent);
    this.scribe = new Scribe(around.folder, around.log);
    this.errands = new Errands(this, this.scribe, around);
  }

  get vitals(): Vitals {
    const { remark, errands, scribe } = this;
    const { busy, usage, tasks } = this.gauges;
    return {
      ...{ busy, usage, tasks, progress: errands.progress },
      remark: Date.now() < remark.until ? remark.text : null,
      trouble: scribe.trouble && `${scribe.trouble} The kernel goes on, but its logs have a gap.`
    };
  }

  samplesOf(worker: string): Samples {
    return this.gauges.history.of(worker);
  }

  /** Whether a change of service would cost it nothing now. */
  get isCalm(): boolean {
    const isSubmitting = this.record.submissions.some(({ phase }) => phase === 'intended');
    const isQuiet = !this.gauges.busy && this.traffic.isQuiet && !this.around.gate.mayHoldCells;
    return (
      isQuiet && !isSubmitting && !this.scribe.trouble && stateOf(this.record) !== 'reconnecting'
    );
  }

  /** Gives Jupyter's sockets a kernel process: the first, or the next. */
  async launch(key: string, holder: Holder | null): Promise<void> {
    if (key !== this.secrets.key) {
      this.secrets = { ...this.secrets, key };
      this.around.folder.writeSecrets(this.secrets);
    }
    await (holder && this.adopt(holder));
    this.hear({ type: 'launch' });
  }

  async adopt(holder: Holder): Promise<void> {
    this.claim(holder);
    await this.around.gate.bind();
    this.moveGate();
  }

  /** It is the holder's until the request is `closed`. If it goes elsewhere, the holder asks again. */
  async hold(holder: Holder, closed: Promise<void>): Promise<void> {
    this.claim(holder);
    await this.grip.lastUntil(Promise.race([closed, this.gone]));
    this.checkHolder();
  }

  /** Lets go of a holder that is no longer there. Gives the one that is. */
  checkHolder(): Holder | null {
    if (this.record.holder && !this.grip.isKeptBy(this.record.holder)) {
      this.hear({ type: 'holder', holder: null });
    }
    return this.record.holder;
  }

  /** Interrupts the cell, and cancels what it has left with the engine. */
  cancelWork(): Promise<void> {
    this.cancelAt = Date.now();
    return this.signal('SIGINT');
  }

  /** An interrupt also drops the cells that wait for the kernel. Jupyter sends one before a restart. */
  async signal(signal: SignalName): Promise<void> {
    this.hear({ type: 'signal', signal });
    const count = signal === 'SIGINT' && (await this.around.gate.abortCells(this.secrets.key));
    if (count) {
      this.scribe.note(`Cells that were waiting for the kernel and will not run: ${count}.`);
    }
  }

  /** A connection to the engine's web pages. */
  openPages(): Duplex {
    const head = headKey(this.record);
    if (!viewPages(this.record) || !this.links.has(head)) {
      throw new UserError('This kernel has no pages at present. Try again once it is running.');
    }
    return this.links.open(head, 'web');
  }

  hasSecret(secret: string): boolean {
    return timingSafeEqual(digest(secret), digest(this.secrets.link));
  }

  /** Whether the agent is one of this kernel's. */
  greet(hello: Hello, received: number, connection: Connection): boolean {
    const known =
      this.hasSecret(hello.secret) &&
      this.record.submissions.some(({ name }) => name === hello.submission);
    if (known) {
      this.links.accept(hello, received, connection);
    }
    return known;
  }

  hear(event: KernelEvent): void {
    this.inbox.flush(event);
  }

  /** A thousand workers come and go together, so their news is gathered into few steps. */
  private hearFrom(agent: string, event: KernelEvent): void {
    if (agent === headKey(this.record)) {
      this.hear(event);
    } else {
      this.inbox.add(event);
    }
  }

  /** What must be known before these events. A job's last output is what explains its end. */
  private preludeTo(events: KernelEvent[]): KernelEvent[] {
    const has = (type: KernelEvent['type']) => events.some(event => event.type === type);
    const hasSlept = Date.now() - this.heardAt >= SLEEP_MS;
    this.heardAt = Date.now();
    const output = (has('tick') || has('jobs')) && this.scribe.readOutput(this.record.output.read);
    const spent = has('jobs') && this.gauges.spent;
    return [
      ...(hasSlept ? [{ type: 'woke' } as const] : []),
      ...(output ? [{ type: 'job-output', ...output } as const] : []),
      ...(spent ? [{ type: 'spent', spent } as const] : [])
    ];
  }

  private take(heard: KernelEvent[]): void {
    if (!this.isGone && this.around.lease.isLost) {
      this.dispose();
    }
    if (this.isGone) {
      return;
    }
    const events = [...this.preludeTo(heard), ...heard];
    const before = this.record;
    const { record, actions } = step(before, events, Date.now());
    this.record = record;
    const saved =
      (!this.scribe.trouble && isDeepStrictEqual(before, record)) || this.scribe.save(record);
    this.scribe.note(...actions.flatMap(action => (action.type === 'note' ? action.text : [])));
    for (const action of actions) {
      try {
        this.perform(action, saved);
      } catch (error) {
        this.log.error(`Kernel ${record.id}: cannot ${action.type}: ${messageOf(error)}`);
      }
    }
    this.moveGate();
    this.sendOrders();
    this.links.keepOnly(record.agents);
    events.forEach(event => this.errands.follow(event));
    if (record.endedAt !== null) {
      this.dispose();
    }
  }

  private claim(holder: Holder): void {
    const present = this.record.holder?.id === holder.id ? holder : this.checkHolder();
    if (present && present.id !== holder.id) {
      throw new UserError(
        `Another Jupyter (process ${present.pid}) has this kernel. Stop it first.`
      );
    }
    this.grip.expect();
    this.hear({ type: 'holder', holder });
  }

  private tick(): void {
    const { lease, gate } = this.around;
    this.traffic = { bytes: gate.traffic, isQuiet: gate.traffic === this.traffic.bytes };
    this.scribe.attempt(() => lease.renew());
    gate.repair();
    this.checkHolder();
    this.gauges.count(this.record, TICK_MS / 1000);
    const { load } = this.gauges;
    const working = this.gauges.working || Boolean(load?.left);
    this.hear({ type: 'tick', busy: this.gauges.takeBusy(), working, demand: load });
  }

  private perform(action: Action, saved: boolean): void {
    const { record, links, errands } = this;
    switch (action.type) {
      case 'submit':
        return errands.submit(action.name, saved);
      case 'cancel':
        return errands.cancel(action.name);
      case 'cancel-jobs':
        return errands.cancel(action.name, action.ids);
      case 'poll':
        return errands.poll(action.within);
      case 'start':
        // A later event of the same step may have done away with it.
        return action.name in record.processes
          ? links.send(
              record.processes[action.name].agent,
              startMessage(record, this.secrets, action.name)
            )
          : undefined;
      case 'prepare':
        return links.send(action.agent, prepareMessage(record, action.name));
      case 'signal':
        return links.send(action.agent, {
          type: 'signal',
          name: action.name,
          signal: action.signal
        });
      case 'dismiss':
        return links.send(action.agent, { type: 'exit' });
    }
  }

  private hearAgent(agent: string, message: AgentMessage): void {
    switch (message.type) {
      case 'process':
        return this.hearFrom(agent, message);
      case 'leaving':
        return this.hearFrom(agent, { type: 'agent-leaving', agent });
      case 'memory-kill':
        return this.hearFrom(agent, { type: 'memory-kill', agent });
      case 'busy':
      case 'load':
        return agent === headKey(this.record) ? this.gauges.take(message) : undefined;
      case 'remark':
        this.remark = { text: message.text, until: Date.now() + REMARK_MS };
        return this.scribe.note(message.text);
      case 'usage':
        return this.gauges.take(message);
    }
  }

  private takeLog(name: string, stream: Duplex): void {
    const source = name.replace(/^log:/, '');
    if (source === name || !isSourceName(source)) {
      stream.destroy();
      return;
    }
    this.scribe.append(source, '');
    const { relapse } = engineOf(this.record.profile).cluster ?? {};
    const watch =
      relapse && this.record.workers.some(({ id }) => id === source)
        ? watchForRelapses(relapse, death =>
            this.inbox.add({ type: 'relapse', worker: source, ...death })
          )
        : undefined;
    stream.on('data', (chunk: Buffer) => {
      this.scribe.append(source, chunk);
      watch?.(chunk);
    });
  }

  private sendOrders(): void {
    const orders = { ...ordersOf(this.record), cancelAt: this.cancelAt, hold: holdOf(this.record) };
    if (JSON.stringify(orders) !== this.sentOrders) {
      this.sentOrders = JSON.stringify(orders);
      this.links.send(headKey(this.record), { type: 'orders', orders });
    }
  }

  private moveGate(): void {
    const { gate } = this.around;
    const { open, agents, client } = this.record;
    const head = headKey(this.record);
    if (!open || agents[head]?.link !== 'up' || !this.links.has(head)) {
      gate.hold();
    } else if (!gate.isOpen) {
      void gate.open(port => this.links.open(head, `socket:k-${port}`), client === 'server');
    }
  }

  private dispose(): void {
    this.isGone = true;
    this.markGone();
    clearInterval(this.timer);
    this.errands.dispose();
    this.around.gate.close();
    this.links.dispose();
    this.around.onGone(this.record);
  }
}
