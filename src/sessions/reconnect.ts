import type { Kernel } from '@jupyterlab/services';
import type { TetherModel } from '../models/tether-model';
import type { OpenSessions } from '../models/open-sessions';

/** The first may fall on a websocket that is merely opening. */
const LOOKS = 2;

/**
 * Reconnects each notebook to its kernel after a server's restart. JupyterLab alone would try much
 * later, or never.
 */
export function reconnectWhenBack(model: TetherModel, sessions: OpenSessions): void {
  let looks = new WeakMap<Kernel.IKernelConnection, number>();
  let seen = model.overview;
  model.changed.connect(() => {
    if (model.error) {
      looks = new WeakMap();
    }
    if (model.overview === seen) {
      return;
    }
    seen = model.overview;
    for (const kernel of sessions.kernels()) {
      const view = model.kernels.find(({ id }) => id === kernel.id);
      const isApart =
        view && !view.cause && !view.detached && kernel.connectionStatus !== 'connected';
      looks.set(kernel, isApart ? (looks.get(kernel) ?? 0) + 1 : 0);
      if (looks.get(kernel) === LOOKS) {
        kernel.reconnect().catch(() => undefined);
      }
    }
  });
}
