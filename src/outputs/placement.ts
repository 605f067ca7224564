import type { CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { editedNotes, isFinished, matchCells, mayBeNewer } from '../../protocol/executions';
import type { TetherModel } from '../models/tether-model';
import type { TetherClient } from '../rest/client';
import { codeCellsOf, isSame, outputsOf } from './cells';
import { FollowedCell } from './followed-cell';
import type { Journals, KnownExecution } from './journals';
import type { OwnRequests } from './own-requests';

/** A page that is still open has shown a cell's end within this time. */
const ABANDONED_MS = 3000;

/** Decides for each execution whether it fills a cell, is offered to the user, or is left alone. */
export class Placement {
  /** The executions that fill a cell from the journal. */
  readonly followed = new Map<string, FollowedCell>();
  /** Executions that have no cell to go to, and that the user has not decided on. */
  readonly offeredIds = new Set<string>();
  /** Those of them that would have a cell again if its deletion were undone. */
  private readonly deletedIds = new Set<string>();
  /** Every cell that the document has had. Another notebook may be using the same kernel. */
  readonly heldCellIds = new Set<string>();
  /** The executions whose place has been decided. */
  readonly considered = new Set<string>();
  /** Those that the journal has shown as finished. */
  readonly ended = new Set<string>();
  /** The executions that another page of a shared document has run, and when each was seen to end. */
  readonly leftToOthers = new Map<string, number>();
  /** When the file had last been saved as the document was read from it. */
  loadedVersionAt = NaN;
  private hasMissedOutput = false;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly journals: Journals,
    private readonly own: OwnRequests,
    private readonly client: TetherClient,
    private readonly model: TetherModel
  ) {
    panel.model?.cells.changed.connect(
      (_, { newValues }) => newValues.forEach(({ id }) => this.heldCellIds.add(id)),
      panel
    );
  }

  get offered(): KnownExecution[] {
    return this.journals.executions.filter(({ id }) => this.offeredIds.has(id));
  }

  /** Adds the offered executions as cells at the notebook's end, or forgets them. */
  decideOnOffer(accepts: boolean): void {
    const { model, content } = this.panel;
    const first = content.widgets.length;
    for (const { id, kernelId, cellId, code } of this.offered) {
      if (accepts && model) {
        const isFree = cellId && !model.sharedModel.cells.some(({ id }) => id === cellId);
        const cell = model.sharedModel.addCell({
          id: isFree ? cellId : undefined,
          cell_type: 'code',
          source: code
        });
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
  }

  cellOf(cellId: string | null): CodeCell | undefined {
    return codeCellsOf(this.panel).find(({ model }) => model.id === cellId);
  }

  /** Follows a cell of this page's own once it has missed something, and offers one that has been deleted. */
  compareOwn(execution: KnownExecution): void {
    const { id, cellId } = execution;
    const request = this.own.byId.get(id);
    if (!request || !cellId) {
      return;
    }
    const wasOver = this.ended.has(id) || request.hasEnded;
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
      this.offerDeleted(id);
    }
  }

  /** Offers an execution until its cell is back. */
  offerDeleted(id: string): void {
    this.offeredIds.add(id);
    this.deletedIds.add(id);
  }

  /** Follows a shared cell that still shows as running after its end, since its page has gone. */
  followAbandoned(executions: KnownExecution[]): void {
    const latest = new Map(executions.map(execution => [execution.cellId, execution]));
    for (const execution of executions.filter(isFinished)) {
      const { id, cellId } = execution;
      const endedAt = this.leftToOthers.get(id);
      if (endedAt === Infinity) {
        this.leftToOthers.set(id, Date.now());
      } else if (endedAt && Date.now() - endedAt > ABANDONED_MS) {
        this.leftToOthers.delete(id);
        const isRunning = this.cellOf(cellId)?.model.executionState === 'running';
        if (cellId && isRunning && latest.get(cellId) === execution) {
          this.followed.set(id, new FollowedCell(cellId));
        }
      }
    }
  }

  followUndeleted(): void {
    for (const { id, cellId } of this.offered) {
      if (cellId && this.deletedIds.has(id) && this.cellOf(cellId)) {
        this.offeredIds.delete(id);
        this.own.byId.get(id)?.takeOver();
        this.followed.set(id, new FollowedCell(cellId));
      }
    }
  }

  /** Decides where each execution goes that this page has not run itself. */
  async place(executions: KnownExecution[], isCatchingUp: boolean): Promise<void> {
    const fresh = new Set(
      executions.filter(({ id }) => !this.considered.has(id) && !this.own.byId.has(id))
    );
    if (!fresh.size) {
      return;
    }
    const { context, model } = this.panel;
    const savedAt = this.loadedVersionAt;
    // The user may delete a cell while an output is fetched, so no widget is kept.
    const cells = codeCellsOf(this.panel).map(({ model: { id, sharedModel, executionCount } }) => ({
      id,
      source: sharedModel.getSource(),
      hasCount: executionCount !== null
    }));
    const { matched, homeless } = matchCells(cells, executions, (model?.nbformatMinor ?? 0) >= 5);
    cells.forEach(({ id }) => this.heldCellIds.add(id));
    for (const [execution, { id, source, hasCount }] of matched) {
      // Another page that shares the document fills the cells that it runs.
      const isElsewhere =
        !isCatchingUp && (Boolean(model?.collaborative) || id !== execution.cellId);
      if (isElsewhere && model?.collaborative && fresh.has(execution)) {
        this.leftToOthers.set(execution.id, Infinity);
      }
      if (!fresh.has(execution) || isElsewhere || this.own.latestFor(id)) {
        continue;
      }
      const followed = new FollowedCell(id, editedNotes(execution.code, source));
      if (execution.isSettled || !mayBeNewer(execution, hasCount, savedAt)) {
        [...this.followed].forEach(
          ([other, { cellId }]) => cellId === id && this.followed.delete(other)
        );
        this.followed.set(execution.id, followed);
      } else if (execution.startedAt) {
        await followed.fetch(this.client, execution);
        const outputs = followed.outputs.slice(editedNotes(execution.code, source).length);
        const cell = this.cellOf(id);
        const isShown =
          cell && [outputs, followed.outputs].some(each => isSame(outputsOf(cell), each));
        if (isShown && model?.collaborative) {
          this.followed.set(execution.id, followed);
        } else if (outputs.length && !isShown) {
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
      const kernel = this.model.kernels.find(({ id }) => id === execution.kernelId);
      const isOwnKernel = ((kernel && this.model.pathOf(kernel)) ?? context.path) === context.path;
      const isWanted = execution.hasNotebook && !execution.isSettled;
      if (fresh.has(execution) && isWanted && isOwnKernel && !isOtherFile) {
        this.offerDeleted(execution.id);
      }
    }
    fresh.forEach(({ id }) => this.considered.add(id));
  }
}
