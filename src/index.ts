import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { ICommandPalette, ISessionContextDialogs, Notification } from '@jupyterlab/apputils';
import { IEditorServices } from '@jupyterlab/codeeditor';
import { IConsoleTracker } from '@jupyterlab/console';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { ILauncher } from '@jupyterlab/launcher';
import { INotebookTracker } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';
import { LogModel } from './models/log-model';
import { TetherModel } from './models/tether-model';
import { TetherClient } from './rest/client';
import { warnOfTimeLimits } from './widgets/notifications/time-limit';
import { tellOfWrongProfiles } from './widgets/notifications/profiles';
import { addCommands } from './commands';
import { CLUSTER_TILE } from './common/icons';
import { CommandIDs, PLUGIN_ID } from './common/ids';
import { KernelStarter } from './models/kernel-starter';
import { addJobTiles } from './widgets/launch/job-tiles';
import { offerJobsInPicker } from './sessions/picker';
import { showLoginPrompts } from './widgets/login';
import { showMirrorPrompts } from './widgets/mirror';
import { addNotebookWidgets } from './widgets/notebook';
import { createPanel } from './widgets/panel';
import { reconnectWhenBack } from './sessions/reconnect';
import { OpenSessions } from './models/open-sessions';
import { guardStarts } from './sessions/starts';
import { Consent } from './sessions/consent';
import { createStatusItem } from './widgets/status-bar';
import { TroubleNotifications } from './widgets/notifications/trouble';

/** As schema/plugin.json defines them. */
interface Settings {
  refreshInterval: number;
  logLines: number;
  notifyOnFailure: boolean;
  askBeforeQueueing: boolean;
}

function activate(
  app: JupyterFrontEnd,
  givenTranslator: ITranslator | null,
  settingRegistry: ISettingRegistry | null,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null,
  statusBar: IStatusBar | null,
  notebooks: INotebookTracker | null,
  consoles: IConsoleTracker | null,
  dialogs: ISessionContextDialogs | null,
  launcher: ILauncher | null,
  files: IDefaultFileBrowser | null,
  editors: IEditorServices | null,
  rendermime: IRenderMimeRegistry | null
): void {
  const { commands, serviceManager, shell } = app;
  const translator = givenTranslator ?? nullTranslator;
  const trans = translator.load('jupyterlab_tether');
  const client = new TetherClient(serviceManager.serverSettings);
  const model = new TetherModel(client);
  const log = new LogModel(client, model);
  const sessions = new OpenSessions(
    shell,
    [notebooks, consoles].filter(tracker => tracker !== null),
    model
  );
  const pathOf = (id: string) =>
    [...serviceManager.sessions.running()].find(({ kernel }) => kernel?.id === id)?.path;

  const showPanel = (kernelId = model.active?.id) => {
    if (kernelId) {
      model.select(kernelId);
    }
    shell.activateById(panel.id);
  };
  const showLogs = (id: string) =>
    void commands.execute(CommandIDs.showLogs, { id, isBeside: true });
  const currentFolder = () => files?.model.path ?? '';
  const selectedFile = () =>
    [...(files?.selectedItems() ?? [])].find(({ type }) => type !== 'directory')?.path;
  const starter = new KernelStarter(client, model, serviceManager.kernels);
  addCommands({
    app,
    client,
    model,
    log,
    sessions,
    starter,
    trans,
    restorer,
    editors,
    rendermime,
    currentFolder,
    selectedFile,
    showPanel,
    showLogs
  });
  const panel = createPanel({
    model,
    client,
    commands,
    translator,
    trans,
    pathOf
  });
  shell.add(panel, 'left', { rank: 250, type: 'Tether' });
  restorer?.add(panel, panel.id);
  for (const command of Object.values(CommandIDs)) {
    palette?.addItem({ command, category: trans.__('Tether') });
  }
  launcher?.add({
    command: CommandIDs.launch,
    args: { isLauncher: true },
    category: translator.load('jupyterlab').__('Notebook'),
    kernelIconUrl: CLUSTER_TILE,
    rank: Infinity
  });
  if (launcher) {
    addJobTiles(launcher, model, trans);
  }
  if (dialogs) {
    offerJobsInPicker(dialogs, model, trans);
  }
  statusBar?.registerStatusItem(PLUGIN_ID, {
    item: createStatusItem(model, trans, () => showPanel()),
    align: 'left',
    rank: 2,
    isActive: () => model.active !== undefined,
    activeStateChanged: model.changed
  });

  const consent = new Consent({ client, model, sessions, starter, trans });
  guardStarts(app, { sessions, model }, consent, dialogs);
  sessions.followCurrent();
  reconnectWhenBack(model, sessions);
  model.specsChanged.connect(() => void serviceManager.kernelspecs.refreshSpecs());

  // JupyterLab alone would leave a waiting cell marked as running until its next poll.
  model.changed.connect(() => {
    if (model.kernels.some(({ id, cause }) => cause && pathOf(id))) {
      void serviceManager.sessions.refreshRunning();
    }
  });

  const notifications = new TroubleNotifications(model, sessions, commands, trans);
  addNotebookWidgets({ model, sessions, commands, trans }, client);
  warnOfTimeLimits(model, trans);
  tellOfWrongProfiles(model, commands, trans);
  showLoginPrompts({ model, client, commands, trans });
  showMirrorPrompts({ model, client, trans, showPanel });

  model.remarked.connect((_, { id, remark }) => {
    const show = () => {
      showLogs(id);
      log.show('kernel');
    };
    const actions = [{ label: trans.__('Show'), callback: show }];
    Notification.warning(remark ?? '', { autoClose: false, actions });
  });

  void settingRegistry?.load(PLUGIN_ID).then(loaded => {
    const apply = () => {
      const settings = loaded.composite as unknown as Settings;
      model.interval = settings.refreshInterval * 1000;
      log.mostLines = settings.logLines;
      notifications.isOn = settings.notifyOnFailure;
      consent.asks = settings.askBeforeQueueing;
    };
    loaded.changed.connect(apply);
    apply();
  });
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN_ID,
  description: 'Shows the kernels that Tether runs, with their workers and logs.',
  autoStart: true,
  optional: [
    ITranslator,
    ISettingRegistry,
    ICommandPalette,
    ILayoutRestorer,
    IStatusBar,
    INotebookTracker,
    IConsoleTracker,
    ISessionContextDialogs,
    ILauncher,
    IDefaultFileBrowser,
    IEditorServices,
    IRenderMimeRegistry
  ],
  activate
};

export default plugin;
