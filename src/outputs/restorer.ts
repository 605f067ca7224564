import type { CodeCell } from '@jupyterlab/cells';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';
import { editedNotes, isFinished, matchCells, mayBeNewer } from '../../protocol/executions';
import { troubleKey, type TetherModel } from '../models/tether-model';
import type { TetherClient } from '../rest/client';
import { codeCellsOf, isSame, outputsOf } from './cells';
import { FollowedCell } from './followed-cell';
import { isRefusal, Journals, type KnownExecution } from './journals';
import { OwnRequests } from './own-requests';

const SOON_MS = 250;
const WAITING_MS = 2000;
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
  private readonly followed = new Map<string, FollowedCell>();
  /** Executions that have no cell to go to, and that the user has not decided on. */
  private readonly offeredIds = new Set<string>();
  private readonly considered = new Set<string>();
  private readonly ended = new Set<string>();
  /** After an opening or an outage, cells may have run that no page has seen. */
  private isCatchingUp = true;
  private hasMissedOutput = false;
  private timer: { id: number; at: number } | undefined;
  private looking: Promise<void> = Promise.resolve();
  private restsUntil = 0;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly client: TetherClient,
    model: TetherModel
  ) {
    this.journals = new Journals(panel, client);
    this.own = new OwnRequests(panel);
    this.own.stirred.connect((_, what) => {
      this.isCatchingUp ||= what === 'reconnected';
      this.lookWithin(what === 'sent' ? WAITING_MS : SOON_MS);
    });
    let states = '';
    model.changed.connect(() => {
      const own = model.kernels.filter(({ id }) => this.journals.byKernel.has(id));
      const before = states;
      states = own.map(kernel => `${kernel.state} ${troubleKey(kernel)}`).join();
      if (states !== before) {
        this.lookWithin(SOON_MS);
      }
    }, panel);
    NotebookActions.outputCleared.connect((_, { notebook, cell }) => {
      if (notebook.model === panel.model) {
        this.cleared(cell.model.id);
      }
    }, panel);
    let settle = (): void => undefined;
    panel.context.saveState.connect((_, state) => {
      if (state === 'started') {
        settle = this.settleShown();
      } else if (state === 'completed') {
        settle();
      }
    }, panel);
    this.lookWithin(0);
  }

  get offered(): KnownExecution[] {
    return this.journals.executions.filter(({ id }) => this.offeredIds.has(id));
  }

  /** The first cell that waits or runs, of those that are filled from the journal. */
  get firstUnfinished(): CodeCell | undefined {
    const first = [...this.followed.values()].find(({ shown }) => shown && !isFinished(shown));
    return first && this.cellOf(first.cellId);
  }

  /** Adds the offered executions as cells at the notebook's end, or forgets them. */
  decideOnOffer(accepts: boolean): void {
    const { model, content } = this.panel;
    const first = content.widgets.length;
    for (const { id, kernelId, code } of this.offered) {
      if (accepts && model) {
        const cell = model.sharedModel.addCell({ cell_type: 'code', source: code });
        this.followed.set(id, new FollowedCell(cell.getId()));
      } else {
        this.journals.settle(kernelId, id, null);
      }
    }
    if (accepts) {
      content.activeCellIndex = first;
      void content.scrollToItem(first).catch(() => undefined);
    }
    this.offeredIds.clear();
    this.changed.emit();
    this.lookWithin(0);
  }

  private cellOf(cellId: string | null): CodeCell | undefined {
    return codeCellsOf(this.panel).find(({ model }) => model.id === cellId);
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
      return;
    }
    const { isCatchingUp } = this;
    await this.journals.refresh();
    this.isCatchingUp &&= !isCatchingUp || !this.journals.byKernel.size;
    const { executions, byKernel } = this.journals;
    byKernel.forEach(({ isJournaled }, id) => isJournaled && this.own.journaled.add(id));
    executions.forEach(execution => this.compareOwn(execution));
    this.own.recoverLost();
    await this.place(executions, isCatchingUp);
    const begun = Date.now();
    for (const execution of executions) {
      await this.follow(execution);
      this.announce(execution, isCatchingUp);
    }
    this.restsUntil = Date.now() + Math.min(REST_FACTOR * (Date.now() - begun), 5 * WAITING_MS);
    this.changed.emit();
    this.planNextLook(executions);
  }

  private planNextLook(executions: KnownExecution[]): void {
    const known = new Map(executions.map(execution => [execution.id, execution]));
    const isRunning = [...this.followed.keys()].some(id => known.get(id)?.state === 'running');
    const isWaiting = [...this.followed.keys()].some(id => known.get(id)?.state === 'queued');
    const isUnchecked = [...this.own.byId].some(([id, request]) => {
      const execution = known.get(id);
      const { isJournaled, endedAt } = this.journals.byKernel.get(request.kernel.id) ?? {};
      const isChecked = execution
        ? isFinished(execution) && (request.isTakenOver || request.hasAllOf(execution))
        : request.isOver || endedAt !== null;
      return isJournaled && !isChecked;
    });
    if (isRunning || isWaiting || isUnchecked) {
      this.lookWithin(isRunning && !document.hidden ? 2 * SOON_MS : WAITING_MS);
    }
  }

  /** Follows a cell of this page's own once it has missed something, and offers one that has been deleted. */
  private compareOwn(execution: KnownExecution): void {
    const { id, cellId } = execution;
    const request = this.own.byId.get(id);
    if (!request || !cellId) {
      return;
    }
    const wasOver = this.ended.has(id) || request.isOver;
    request.compare(execution);
    // The update of a display may have been among what another cell has missed.
    if (execution.isUpdatedLater && this.hasMissedOutput && !request.isTakenOver) {
      request.takeOver();
    }
    if (request.isTakenOver && !this.considered.has(id)) {
      this.considered.add(id);
      this.hasMissedOutput = true;
      this.followed.set(id, new FollowedCell(cellId, [], request.heard));
    } else if (!wasOver && !this.considered.has(id) && !this.cellOf(cellId)) {
      this.considered.add(id);
      this.offeredIds.add(id);
    }
  }

  /** Decides where each execution goes that this page has not run itself. */
  private async place(executions: KnownExecution[], isCatchingUp: boolean): Promise<void> {
    const fresh = new Set(
      executions.filter(({ id }) => !this.considered.has(id) && !this.own.byId.has(id))
    );
    if (!fresh.size) {
      return;
    }
    const { context, model } = this.panel;
    const savedAt = Date.parse(context.contentsModel?.last_modified ?? '');
    const cells = codeCellsOf(this.panel).map(cell => {
      const { id, sharedModel } = cell.model;
      return { id, source: sharedModel.getSource(), cell };
    });
    const { matched, homeless } = matchCells(cells, executions);
    for (const [execution, { id, source, cell }] of matched) {
      // Another page that shares the document fills the cells that it runs.
      const isElsewhere =
        !isCatchingUp && (Boolean(model?.collaborative) || id !== execution.cellId);
      if (!fresh.has(execution) || isElsewhere || this.own.latestFor(id)) {
        continue;
      }
      const followed = new FollowedCell(id, editedNotes(execution.code, source));
      if (
        execution.isSettled ||
        !mayBeNewer(execution, cell.model.executionCount !== null, savedAt)
      ) {
        [...this.followed].forEach(
          ([other, { cellId }]) => cellId === id && this.followed.delete(other)
        );
        this.followed.set(execution.id, followed);
      } else if (execution.startedAt) {
        await followed.fetch(this.client, execution);
        const outputs = followed.outputs.slice(editedNotes(execution.code, source).length);
        if (outputs.length && !isSame(outputsOf(cell), outputs)) {
          this.offeredIds.add(execution.id);
        }
      }
    }
    for (const execution of isCatchingUp ? homeless : []) {
      const { endedAt } = this.journals.byKernel.get(execution.kernelId)!;
      // A file that has none of an ended kernel's cells, and was saved since, is another of that name.
      const isOtherFile =
        endedAt !== null &&
        savedAt > endedAt &&
        ![...matched.keys()].some(({ kernelId }) => kernelId === execution.kernelId);
      if (fresh.has(execution) && !execution.isSettled && !isOtherFile) {
        this.offeredIds.add(execution.id);
      }
    }
    fresh.forEach(({ id }) => this.considered.add(id));
  }

  private async follow(execution: KnownExecution): Promise<void> {
    const { id, kernelId, isSettled } = execution;
    const followed = this.followed.get(id);
    const isReplaced = () => (this.own.latestFor(followed?.cellId ?? '') ?? id) !== id;
    if (!followed || isReplaced()) {
      this.followed.delete(id);
      return;
    }
    if (!isSettled) {
      await followed.fetch(this.client, execution).catch((error: unknown) => {
        if (!isRefusal(error)) {
          throw error;
        }
        this.followed.delete(id);
      });
      // The user may have run, cleared or closed it meanwhile.
      if (
        this.panel.isDisposed ||
        !this.followed.has(id) ||
        isReplaced() ||
        this.journals.hasUnsentMarks
      ) {
        return;
      }
      const cell = this.cellOf(followed.cellId);
      const { kernel } = this.panel.sessionContext.session ?? {};
      if (cell) {
        followed.show(
          cell,
          kernel?.id === kernelId ? kernel : undefined,
          this.panel.model?.collaborative ?? false
        );
      } else if (!followed.shown || !isFinished(followed.shown)) {
        this.followed.delete(id);
        this.offeredIds.add(id);
      }
    }
    if (isFinished(followed.shown ?? execution)) {
      await this.own.byId.get(id)?.finish(followed.shown ?? execution);
    }
  }

  private announce(execution: KnownExecution, isCatchingUp: boolean): void {
    if (isFinished(execution) && !this.ended.has(execution.id)) {
      this.ended.add(execution.id);
      this.finished.emit({ execution, wasMissed: isCatchingUp && !execution.isSettled });
    }
  }

  private cleared(cellId: string): void {
    const ownId = this.own.latestFor(cellId);
    const request = this.own.byId.get(ownId ?? '');
    const followedId = [...this.followed].find(([, each]) => each.cellId === cellId)?.[0];
    const id = ownId ?? followedId;
    const kernelId =
      request?.kernel.id ?? this.journals.executions.find(each => each.id === id)?.kernelId;
    if (!id || !kernelId) {
      return;
    }
    this.journals.markCleared(kernelId, id);
    const followed = this.followed.get(id);
    followed?.reset();
    if (followed?.shown ? isFinished(followed.shown) : (request?.isOver ?? this.ended.has(id))) {
      this.followed.delete(id);
      this.considered.add(id);
    }
    this.lookWithin(0);
  }

  /** Call as a save begins. Gives what to call once it has succeeded. */
  private settleShown(): () => void {
    const over = new Set([...this.own.byId].flatMap(([id, { isOver }]) => (isOver ? id : [])));
    const shown = new Map([...this.followed].map(([id, each]) => [id, each.shown]));
    const ended = new Set(this.ended);
    const settle = async () => {
      await this.journals.refresh();
      for (const execution of this.journals.executions) {
        const { id, kernelId } = execution;
        const request = this.own.byId.get(id);
        const isLeftOut = !shown.has(id) && !request && ended.has(id);
        const isOwn = !shown.has(id) && over.has(id) && request?.hasAllOf(execution);
        const saved = shown.get(id) ?? (isLeftOut || isOwn ? execution : undefined);
        if (saved && isFinished(saved) && !execution.isSettled && !this.offeredIds.has(id)) {
          this.journals.settle(kernelId, id, saved.revision);
          execution.isSettled = saved.revision === execution.revision;
        }
      }
      await this.journals.refresh();
    };
    return () => {
      if (this.journals.byKernel.size) {
        this.looking = this.looking.then(settle).catch(() => this.lookWithin(WAITING_MS));
      }
    };
  }
}
