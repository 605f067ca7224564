import type { CodeCell } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { PromiseDelegate } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';
import { isFinished } from '../../protocol/executions';
import { troubleKey, type TetherModel } from '../models/tether-model';
import type { TetherClient } from '../rest/client';
import { isRefusal, Journals, type KnownExecution } from './journals';
import { Marks } from './marks';
import { OwnRequests } from './own-requests';
import { Placement } from './placement';

const SOON_MS = 250;
const WAITING_MS = 2000;
/** A save waits this long for the outputs that are on their way back. */
const LONGEST_HOLD_MS = 10_000;
/** After a look that took long, the page gets this many times as long for itself. */
const REST_FACTOR = 2;

/**
 * Brings a notebook's outputs back from its kernels' journals: those of cells that ran before the page
 * was opened, and those that have gone missing on their way. It changes only the open document.
 */
export class OutputRestorer {
  readonly changed = new Signal<this, void>(this);
  /** An execution has ended. It says whether this page had missed that. */
  readonly finished = new Signal<this, { execution: KnownExecution; wasMissed: boolean }>(this);
  private readonly journals: Journals;
  private readonly own: OwnRequests;
  private readonly placement: Placement;
  readonly marks: Marks;
  /** After an opening or an outage, cells may have run that no page has seen. */
  private isCatchingUp = true;
  private timer: { id: number; at: number } | undefined;
  private looking: Promise<void> = Promise.resolve();
  private restsUntil = 0;
  private readonly firstLook = new PromiseDelegate<void>();

  constructor(
    private readonly panel: NotebookPanel,
    private readonly client: TetherClient,
    model: TetherModel
  ) {
    this.journals = new Journals(panel, client);
    this.own = new OwnRequests(panel);
    this.placement = new Placement(panel, this.journals, this.own, client, model);
    this.marks = new Marks(this.journals, this.own, this.placement);
    this.own.stirred.connect((_, what) => {
      this.isCatchingUp ||= what === 'reconnected';
      if (what !== 'stored' || this.placement.followed.size) {
        this.lookWithin(what === 'sent' ? WAITING_MS : SOON_MS);
      }
    });
    let states = '';
    model.changed.connect(() => {
      const own = model.kernels.filter(
        kernel =>
          this.journals.byKernel.has(kernel.id) || model.pathOf(kernel) === panel.context.path
      );
      this.journals.hasHadKernel ||= own.length > 0;
      const before = states;
      states = own.map(kernel => `${kernel.state} ${troubleKey(kernel)}`).join();
      if (states !== before) {
        this.lookWithin(SOON_MS);
      }
    }, panel);
    NotebookActions.outputCleared.connect((_, { notebook, cell }) => {
      if (notebook.model === panel.model) {
        this.marks.cleared(cell.model.id);
        this.lookWithin(0);
      }
    }, panel);
    panel.model?.cells.changed.connect(() => {
      if (this.placement.offeredIds.size) {
        this.lookWithin(SOON_MS);
      }
    }, panel);
    this.followFile(panel.context);
    this.lookWithin(0);
  }

  get offered(): KnownExecution[] {
    return this.placement.offered;
  }

  decideOnOffer(accepts: boolean): void {
    this.placement.decideOnOffer(accepts);
    this.changed.emit();
    this.lookWithin(0);
  }

  /** The first cell that waits or runs, of those that are filled from the journal. */
  get firstUnfinished(): CodeCell | undefined {
    const first = [...this.placement.followed.values()].find(
      ({ shown }) => shown && !isFinished(shown)
    );
    return first && this.placement.cellOf(first.cellId);
  }

  /** JupyterLab has no signal for a revert, nor one that can hold a save up, so both are wrapped. */
  private followFile(context: NotebookPanel['context']): void {
    const [revert, save] = [context.revert.bind(context), context.save.bind(context)];
    const noteLoad = () => {
      this.placement.loadedVersionAt = Date.parse(context.contentsModel?.last_modified ?? '');
    };
    void context.ready.then(noteLoad);
    context.revert = () => {
      this.marks.discard();
      return revert().then(noteLoad);
    };
    // Old outputs would otherwise be saved under a new date, and pass for newer than the journal's.
    context.save = async () => {
      const limit = new Promise(resolve => window.setTimeout(resolve, LONGEST_HOLD_MS));
      await Promise.race([this.firstLook.promise, limit]);
      return save();
    };
    let settle = () => Promise.resolve();
    context.saveState.connect((_, state) => {
      if (state === 'started') {
        settle = this.marks.settleShown();
      } else if (state === 'completed' && this.journals.byKernel.size) {
        this.looking = this.looking.then(settle).catch(() => this.lookWithin(WAITING_MS));
      }
    }, this.panel);
  }

  private lookWithin(milliseconds: number): void {
    const at = Math.max(Date.now() + milliseconds, milliseconds ? this.restsUntil : 0);
    if (!this.timer || at < this.timer.at) {
      window.clearTimeout(this.timer?.id);
      const look = () => {
        this.looking = this.looking.then(async () => {
          this.timer = undefined;
          await this.look().catch(() => this.lookWithin(WAITING_MS));
        });
      };
      this.timer = { at, id: window.setTimeout(look, at - Date.now()) };
    }
  }

  private async look(): Promise<void> {
    await this.panel.context?.ready;
    if (this.panel.isDisposed) {
      return this.firstLook.resolve();
    }
    const { isCatchingUp } = this;
    await this.journals.refresh();
    this.isCatchingUp &&= !isCatchingUp || !this.journals.byKernel.size;
    const { executions, byKernel } = this.journals;
    byKernel.forEach(({ isJournaled }, id) => isJournaled && this.own.journaled.add(id));
    executions.forEach(execution => this.placement.compareOwn(execution));
    this.own.recoverLost();
    this.placement.followUndeleted();
    this.placement.followAbandoned(executions);
    await this.placement.place(executions, isCatchingUp).catch((error: unknown) => {
      // The next look must still place what this one has not.
      this.isCatchingUp ||= isCatchingUp;
      throw error;
    });
    const begun = Date.now();
    for (const execution of executions) {
      await this.follow(execution);
      this.announce(execution, isCatchingUp);
    }
    this.restsUntil = Date.now() + Math.min(REST_FACTOR * (Date.now() - begun), 5 * WAITING_MS);
    this.firstLook.resolve();
    this.changed.emit();
    this.planNextLook(executions);
  }

  private planNextLook(executions: KnownExecution[]): void {
    const known = new Map(executions.map(execution => [execution.id, execution]));
    const isRunning = [...this.placement.followed.keys()].some(
      id => known.get(id)?.state === 'running'
    );
    const isWaiting = [...this.placement.followed.keys()].some(
      id => known.get(id)?.state === 'queued'
    );
    const isUnchecked = [...this.own.byId].some(([id, request]) => {
      const execution = known.get(id);
      const { isJournaled, endedAt } = this.journals.byKernel.get(request.kernel.id) ?? {};
      const isChecked = execution
        ? isFinished(execution) && (request.isTakenOver || request.hasAllOf(execution))
        : request.isOver || endedAt !== null;
      return isJournaled && !isChecked;
    });
    if (isRunning || isWaiting || isUnchecked || this.placement.leftToOthers.size) {
      this.lookWithin(isRunning && !document.hidden ? 2 * SOON_MS : WAITING_MS);
    }
  }

  private async follow(execution: KnownExecution): Promise<void> {
    const { id, kernelId, isSettled } = execution;
    const followed = this.placement.followed.get(id);
    const isReplaced = () => (this.own.latestFor(followed?.cellId ?? '') ?? id) !== id;
    if (!followed || isReplaced()) {
      this.placement.followed.delete(id);
      return;
    }
    // Another page may have saved the end of a cell that this one shows in part.
    const isPartial = followed.shown ? !isFinished(followed.shown) : this.own.byId.has(id);
    if (!isSettled || isPartial) {
      await followed.fetch(this.client, execution).catch((error: unknown) => {
        if (!isRefusal(error)) {
          throw error;
        }
        this.placement.followed.delete(id);
      });
      // The user may have run, cleared or closed it meanwhile.
      if (
        this.panel.isDisposed ||
        !this.placement.followed.has(id) ||
        isReplaced() ||
        this.journals.hasUnsentMarks
      ) {
        return;
      }
      const cell = this.placement.cellOf(followed.cellId);
      const { kernel } = this.panel.sessionContext.session ?? {};
      if (cell) {
        followed.show(
          cell,
          kernel?.id === kernelId ? kernel : undefined,
          this.panel.model?.collaborative ?? false
        );
      } else if (!followed.shown || !isFinished(followed.shown)) {
        this.placement.followed.delete(id);
        this.placement.offerDeleted(id);
      }
    }
    if (isFinished(followed.shown ?? execution)) {
      await this.own.byId.get(id)?.finish(followed.shown ?? execution);
    }
  }

  private announce(execution: KnownExecution, isCatchingUp: boolean): void {
    if (isFinished(execution) && !this.placement.ended.has(execution.id)) {
      this.placement.ended.add(execution.id);
      this.finished.emit({ execution, wasMissed: isCatchingUp && !execution.isSettled });
    }
  }
}
