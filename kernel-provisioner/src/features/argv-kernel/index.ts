/** The process that a client which knows only a kernelspec's `argv` takes for the kernel. */
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { version } from '../../../../package.json';
import type { Caller, Holder, LaunchRequest } from '../../../../protocol/requests';
import type { ProcessView } from '../../kernels/views/process';
import type { Profile } from '../../model/profile';
import { languageOf } from '../../profiles/kernelspecs';
import { messageOf } from '../../util/errors';
import { compose, PART, partOf, type Header } from '../../zmq-proxy/messages';
import { Channels, type ChannelFilter, type Request } from './channels';
import type { Connection } from './connection';

const QUICK_LOOK_MS = 100;
const LOOK_MS = 500;
const HOLD_AGAIN_MS = 1000;
/** A cell is told why it waits after so long, and of a further reason no sooner than the second time. */
const TELL_MS = 3000;
const RETELL_MS = 30_000;
/** The last messages get this long to leave before the process exits. */
const FLUSH_MS = 100;

/** Calls one of the service's routes, and gives the answer's JSON. */
export type ServiceCall = <T>(method: string, path: string, body?: unknown) => Promise<T>;

interface Content {
  restart: boolean;
  silent: boolean;
  store_history: boolean;
}

/** Answers for the kernel while its job waits, and turns the client's signals and requests into the service's calls. */
export class ArgvKernel implements ChannelFilter {
  private readonly channels: Channels;
  private readonly holder: Holder = { id: randomUUID(), kind: 'script', pid: process.pid };
  private readonly parent = process.ppid;
  private readonly launched: Promise<string>;
  private setLaunched: (id: string) => void = () => undefined;
  private state: ProcessView | undefined;
  /** Set once the client has asked for the process to end. */
  private shutdown: { isRestart: boolean } | undefined;
  /** Whether the kernel's own exit is no longer waited for. */
  private isLeaving = false;
  private waitingCell: { header: Header; told?: string; dueAt: number } | undefined;
  /** The requests that were answered here, and still go to the kernel. */
  private readonly answered = new Set<string | undefined>();

  constructor(
    private readonly call: ServiceCall,
    private readonly connection: Connection,
    private readonly profile: Profile
  ) {
    this.channels = new Channels(connection, this);
    this.launched = new Promise(resolve => (this.setLaunched = resolve));
  }

  /** Launches the kernel, and gives the status to exit with once it is over. */
  async run(caller: Caller): Promise<number> {
    process.on('SIGINT', () => this.post('SIGINT'));
    // A client restarts a kernel by ending this process, so that alone must not end the job.
    process.on('SIGTERM', () => (this.shutdown ? (this.isLeaving = true) : process.exit(0)));
    await this.channels.listen();
    const request: LaunchRequest = {
      ...caller,
      profile: this.profile.name,
      changes: {},
      restart: false,
      holder: this.holder,
      notebook: caller.environment.JPY_SESSION_NAME ?? null,
      key: this.connection.key
    };
    const { id, prefix } = await this.call<{ id: string; prefix: string }>(
      'POST',
      '/argv-launch',
      request
    );
    this.setLaunched(id);
    this.channels.open(prefix);
    void this.hold(id);
    const status = await this.follow(id);
    if (this.shutdown && !this.shutdown.isRestart) {
      await this.call('DELETE', `/kernels/${id}`);
    }
    await delay(FLUSH_MS);
    return status;
  }

  request(request: Request): boolean {
    const header = partOf(request.frames, PART.header);
    const isReady = this.state?.ready ?? false;
    const content = () => partOf<Content>(request.frames, PART.content);
    switch (header.msg_type) {
      case 'kernel_info_request':
        return isReady || this.answer(request, this.kernelInfo);
      case 'interrupt_request':
        this.post('SIGINT');
        return this.answer(request, {});
      case 'shutdown_request': {
        const { restart = false } = content();
        this.shutdown = { isRestart: restart };
        this.isLeaving = !isReady;
        this.post('shutdown-requested');
        return isReady || this.answer(request, { restart });
      }
      case 'execute_request':
        if (!isReady) {
          this.takeWaitingCell(request, header, content());
        }
    }
    return true;
  }

  reply(frames: Buffer[]): boolean {
    const { msg_id: id } = partOf(frames, PART.parent);
    this.waitingCell = this.waitingCell?.header.msg_id === id ? undefined : this.waitingCell;
    return !this.answered.delete(id);
  }

  private get kernelInfo(): object {
    const name = languageOf(this.profile.kernel);
    const python = {
      mimetype: 'text/x-python',
      file_extension: '.py',
      nbconvert_exporter: 'python'
    };
    return {
      protocol_version: '5.3',
      implementation: 'tether',
      implementation_version: version,
      language_info: { name, version: '', ...(name === 'python' && python) },
      banner: `${this.profile.display_name} is starting. Cells wait until it is ready.`,
      help_links: []
    };
  }

  /** Replies in the kernel's place. It gives false, since the request is then not to go on. */
  private answer(request: Request, content: object): false {
    const header = partOf(request.frames, PART.header);
    const own = { msg_type: header.msg_type?.replace(/request$/, 'reply') };
    this.channels.publish('status', header, { execution_state: 'busy' });
    request.reply(compose(this.connection.key, own, header, { status: 'ok', ...content }));
    this.channels.publish('status', header, { execution_state: 'idle' });
    return false;
  }

  private takeWaitingCell(request: Request, header: Header, content: Partial<Content>): void {
    const isVsCodesOwn = this.connection.isVsCodes && !content.store_history;
    if (isVsCodesOwn) {
      this.answer(request, { execution_count: 0, user_expressions: {}, payload: [] });
      this.answered.add(header.msg_id);
    } else if (!content.silent) {
      this.waitingCell ??= { header, dueAt: Date.now() + TELL_MS };
    }
  }

  private post(action: 'SIGINT' | 'shutdown-requested'): void {
    this.launched
      .then(id => this.call('POST', `/kernels/${id}/${action}`))
      .catch((error: unknown) => console.error(messageOf(error)));
  }

  /** Keeps open the request by which the service knows that the kernel has a client. */
  private async hold(id: string): Promise<void> {
    for (; ; await delay(HOLD_AGAIN_MS)) {
      await this.call('POST', `/kernels/${id}/hold`, this.holder).catch(() => undefined);
    }
  }

  private async follow(id: string): Promise<number> {
    while (process.ppid === this.parent && !this.isLeaving) {
      // Not knowing changes nothing.
      const state = await this.call<ProcessView>('GET', `/kernels/${id}/process`).catch(
        () => undefined
      );
      this.state = state ?? this.state;
      if (this.shutdown && !state?.ready) {
        break;
      }
      if (state && (state.ending !== null || state.exit !== null)) {
        return this.report(state);
      }
      this.sayWhyItWaits(state?.waitsFor);
      const isAboutToChange = this.shutdown ?? (state && !state.ready && state.state !== 'queued');
      await delay(isAboutToChange ? QUICK_LOOK_MS : LOOK_MS);
    }
    return 0;
  }

  private sayWhyItWaits(reason: string | null | undefined): void {
    const cell = this.waitingCell;
    if (cell && reason && reason !== cell.told && Date.now() >= cell.dueAt) {
      Object.assign(cell, { told: reason, dueAt: Date.now() + RETELL_MS });
      this.channels.publish('stream', cell.header, { name: 'stderr', text: `Tether: ${reason}\n` });
    }
  }

  /** Says why the kernel has gone, and gives the exit status for that. */
  private report({ death, ending, exit }: ProcessView): number {
    const reason = death ?? ending;
    if (reason) {
      console.error(reason);
    }
    if (reason && this.waitingCell) {
      const text = `Tether: ${reason}\n`;
      this.channels.publish('stream', this.waitingCell.header, { name: 'stderr', text });
    }
    return exit === 0 ? 0 : 1;
  }
}
