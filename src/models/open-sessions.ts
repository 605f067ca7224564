import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ISessionContext, IWidgetTracker, MainAreaWidget } from '@jupyterlab/apputils';
import type { Kernel } from '@jupyterlab/services';
import type { TetherModel } from './tether-model';
import type { KernelSummary } from '../../protocol/views';
import { isTethers } from '../common/kernelspecs';

/** A notebook or a console. */
export type SessionWidget = MainAreaWidget & { sessionContext: ISessionContext };

/** The open notebooks and consoles, and the kernel that each has or last had. */
export class OpenSessions {
  /** A notebook whose job has ended has no kernel, but should still say what became of it. */
  private readonly lastKernel = new WeakMap<
    ISessionContext,
    { id: string; name: string; at: number }
  >();
  private current: ISessionContext | undefined;

  constructor(
    private readonly shell: JupyterFrontEnd.IShell,
    private readonly trackers: IWidgetTracker<SessionWidget>[],
    private readonly model: TetherModel
  ) {
    this.each(({ sessionContext }) => {
      this.remember(sessionContext);
      sessionContext.kernelChanged.connect(() => this.remember(sessionContext));
    });
  }

  /** Keeps the model on the kernel of the widget in front. */
  followCurrent(): void {
    const follow = () => {
      this.current?.kernelChanged.disconnect(this.announce);
      this.current = this.find(widget => widget === this.shell.currentWidget)?.sessionContext;
      this.current?.kernelChanged.connect(this.announce);
      this.announce();
    };
    this.shell.currentChanged?.connect(follow);
    this.trackers.forEach(tracker => tracker.widgetAdded.connect(follow));
    follow();
  }

  /** Calls for each that is open, and for each as it opens. */
  each(visit: (widget: SessionWidget) => void): void {
    for (const tracker of this.trackers) {
      tracker.forEach(visit);
      tracker.widgetAdded.connect((_, widget) => visit(widget));
    }
  }

  kernels(): Set<Kernel.IKernelConnection> {
    const widgets = this.trackers.flatMap(tracker => tracker.filter(() => true));
    return new Set(widgets.flatMap(({ sessionContext }) => sessionContext.session?.kernel ?? []));
  }

  using(kernelId: string): ISessionContext | undefined {
    return this.find(({ sessionContext }) => sessionContext.session?.kernel?.id === kernelId)
      ?.sessionContext;
  }

  /** The one that has this kernel, or has had it and no other since. */
  lastUserOf(kernel: KernelSummary): SessionWidget | undefined {
    return this.find(widget => this.kernelOf(widget)?.id === kernel.id);
  }

  /** Whether one that has or last had this kernel is on the screen, and not behind another tab. */
  isInSight(kernel: KernelSummary): boolean {
    return Boolean(
      this.find(widget => widget.isVisible && this.kernelOf(widget)?.id === kernel.id)
    );
  }

  /** Its present kernel, or else its last. One that failed to launch is known only by its notebook. */
  kernelOf({ sessionContext: context }: SessionWidget): KernelSummary | undefined {
    const last = this.lastKernel.get(context);
    const known = this.model.kernels.find(({ id }) => id === last?.id);
    if (context.session?.kernel) {
      return known;
    }
    const failed = this.model.kernels.filter(
      kernel => this.model.pathOf(kernel) === context.path && kernel.createdAt > (last?.at ?? 0)
    );
    return failed.sort((a, b) => b.createdAt - a.createdAt)[0] ?? known;
  }

  private find(matches: (widget: SessionWidget) => boolean): SessionWidget | undefined {
    return this.trackers.map(tracker => tracker.find(matches)).find(Boolean);
  }

  private remember(context: ISessionContext): void {
    const connected = context.session?.kernel;
    if (connected) {
      this.lastKernel.set(context, { ...connected.model, at: this.model.overview?.now ?? 0 });
    }
  }

  private readonly announce = (): void => {
    const kernel = this.current && this.lastKernel.get(this.current);
    this.model.activate(kernel?.id ?? null, isTethers(kernel?.name));
  };
}
