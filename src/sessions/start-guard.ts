import type { ISessionContext, ISessionContextDialogs } from '@jupyterlab/apputils';
import { PromiseDelegate } from '@lumino/coreutils';
import type { Signal } from '@lumino/signaling';
import type { SessionWidget } from '../models/open-sessions';
import type { Consent, KernelChoice } from './consent';
import { contextInternals } from '../common/internals';
import { isTethers } from '../common/kernelspecs';

function override<K extends keyof ISessionContext>(
  context: ISessionContext,
  key: K,
  change: (usual: ISessionContext[K]) => ISessionContext[K]
): void {
  const inherited = Object.getPrototypeOf(context) as ISessionContext;
  Object.defineProperty(context, key, { get: () => change(Reflect.get(inherited, key, context)) });
}

/**
 * Stands between one notebook or console and the start of its kernel, so that there is one start at a
 * time, and every cell waits for it in its turn. JupyterLab has no hook for that, so the methods of the
 * session context are wrapped.
 */
export class StartGuard {
  private readonly context: ISessionContext;
  private readonly start: () => Promise<boolean>;
  /** Until JupyterLab has read a notebook, it does not know which kernel that wants. */
  private readonly opened = new PromiseDelegate<void>();
  /** Settles once the kernel that is being started or chosen is there, or is not to be. */
  private pending: Promise<unknown> | undefined;

  /** `clicked` is the kernel that a tile has named, which needs no question. */
  constructor(
    private readonly widget: SessionWidget,
    private readonly consent: Consent,
    private readonly dialogs: ISessionContextDialogs | null,
    private clicked: string | undefined
  ) {
    const context = (this.context = widget.sessionContext);
    const initialize = context.initialize.bind(context);
    const changeAtOnce = context.changeKernel.bind(context);
    const change = (choice: KernelChoice) =>
      this.dropEndedSession()?.then(() => changeAtOnce(choice)) ?? changeAtOnce(choice);
    this.start = context.startKernel.bind(context);
    context.startKernel = () => this.startOnce();
    context.changeKernel = (given: KernelChoice = {}) => {
      const choice = consent.withName(given);
      const later = given.allocation
        ? consent.join(context, given.allocation)
        : given.coming?.then(id => ({ id, name: given.name }));
      const changed = later?.then(started => (started ? change(started) : null)) ?? change(choice);
      return this.follow(choice, changed);
    };
    context.initialize = () => {
      this.opened.resolve();
      return initialize();
    };
    if (context.type !== 'notebook' || context.isReady) {
      this.opened.resolve();
    }
    // JupyterLab takes a kernel that is on its way for present, and then drops the cell.
    override(context, 'hasNoKernel', usual => usual || Boolean(this.pending));
    // A kernel that is queued has sent no status. Tether's own item beside this one says how it is.
    override(context, 'kernelDisplayStatus', usual => {
      const kernel = context.session?.kernel;
      return usual === 'unknown' && (kernel ? isTethers(kernel.name) : this.isTethers) ? '' : usual;
    });
    context.kernelChanged.connect((_, { newValue }) => newValue && this.remember(newValue.name));
  }

  /** Whether a start would concern one of Tether's kernels. */
  get isTethers(): boolean {
    return Boolean(this.pending) || isTethers(this.context.kernelPreference.name);
  }

  /** Runs once the cells that wait for the start have been sent. */
  afterStart(action: () => void): void {
    void this.pending?.then(() => setTimeout(action));
  }

  /** Or a notebook would go back unasked to its first kernel, or to the default once its id is gone. */
  private remember(name: string): void {
    const { kernelPreference: preference } = this.context;
    this.clicked = undefined;
    if (isTethers(name) || isTethers(preference.name)) {
      this.context.kernelPreference = { ...preference, name, id: undefined };
      // JupyterLab keeps this after a change of kernel. Once that kernel had ended, it would wait for it, and drop each cell.
      contextInternals(this.context)._pendingKernelName = '';
    }
  }

  /** The server drops an ended kernel's session before the page knows, and a change of that session would fail. */
  private dropEndedSession(): Promise<void> | undefined {
    const { session } = this.context;
    return session && this.consent.hasEndedKernel(this.widget)
      ? session.shutdown().catch(() => session.dispose())
      : undefined;
  }

  private follow<T>(choice: KernelChoice, change: Promise<T>): Promise<T> {
    if (isTethers(choice.name) || this.isTethers) {
      this.wait(change);
    }
    return change;
  }

  private wait(work: Promise<unknown>): void {
    const pending = Promise.allSettled([this.pending, work]).then(() => {
      this.pending = this.pending === pending ? undefined : this.pending;
    });
    this.pending = pending;
  }

  /** Gives whether JupyterLab should show its picker. "Run All" calls once for each cell. */
  private async startOnce(): Promise<boolean> {
    const { context } = this;
    const { sessionManager, specsManager } = context;
    await Promise.all([this.opened.promise, sessionManager.ready, specsManager.ready]);
    const sessions = [...sessionManager.running()];
    if (!context.isReady && sessions.some(({ path, kernel }) => path === context.path && kernel)) {
      await context.initialize();
    }
    if (!this.pending && !context.session?.kernel && !context.isDisposed) {
      const name = this.consent.wantedBy(context);
      if (!isTethers(name)) {
        return this.start();
      }
      this.wait(this.obtain(name));
    }
    while (this.pending) {
      await this.pending;
    }
    return false;
  }

  private async obtain(name: string): Promise<void> {
    const { context, clicked } = this;
    this.clicked = undefined;
    const decision = await this.consent.decide(this.widget, name, name === clicked);
    if (context.isDisposed) {
      return;
    }
    if (decision === 'choose') {
      await this.choose();
    } else if (decision !== 'cancel') {
      await this.startAs({ name, ...decision });
    }
    // JupyterLab would go on showing "Initializing".
    void context.initialize().then(() => this.showStatus());
  }

  /** `startKernel` would send an id without its name. JupyterLab shows a failure by itself. */
  private async startAs(given: KernelChoice): Promise<void> {
    const choice = given.allocation
      ? await this.consent.join(this.context, given.allocation)
      : given;
    const context = contextInternals(this.context);
    await (choice && context._changeKernel(this.consent.withName(choice)).catch(() => undefined));
  }

  /** `changeKernel` waits for the context's first start, which may be this one. So the choice is started here. */
  private async choose(): Promise<void> {
    const picker = new Proxy(this.context, {
      get: (context, key) =>
        key === 'changeKernel'
          ? (choice: KernelChoice) => this.startAs(choice)
          : (Reflect.get(context, key) as unknown),
      set: (context, key, value) => Reflect.set(context, key, value)
    });
    await this.dialogs?.selectKernel(picker);
  }

  private showStatus(): void {
    const { statusChanged, session, isDisposed } = this.context;
    if (!isDisposed && !session?.kernel) {
      (statusChanged as Signal<ISessionContext, 'unknown'>).emit('unknown');
    }
  }
}
