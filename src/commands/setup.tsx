import {
  Dialog,
  InputDialog,
  Notification,
  showDialog,
  showErrorMessage
} from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import * as React from 'react';
import type { Written } from '../../protocol/views';
import { tetherIcon } from '../common/icons';
import { CommandIDs } from '../common/ids';
import { Prose } from '../components/elements';
import { takesText, type CommandContext } from './context';

const MOST_BYTES = 2 ** 20;

/** Adds the commands that write profiles for a cluster, import one, and log in again. */
export function addSetupCommands(context: CommandContext): void {
  const { app, client, model, trans, selectedFile } = context;
  const { commands, serviceManager } = app;

  async function attempt(doing: string, work: () => Promise<Written>): Promise<Written | Error> {
    const notice = Notification.emit(doing, 'in-progress', { autoClose: false });
    const outcome = await work().catch((error: Error) => error);
    Notification.dismiss(notice);
    return outcome;
  }

  async function report(outcome: Written | Error): Promise<void> {
    if (outcome instanceof Error) {
      return showErrorMessage(trans.__('No profile was written'), outcome);
    }
    const { profiles, notes } = outcome;
    await Promise.all([serviceManager.kernelspecs.refreshSpecs(), model.refresh()]);
    const canOpenLauncher = profiles.length > 0 && commands.hasCommand('launcher:create');
    const { button } = await showDialog({
      title: profiles.length
        ? trans._n('%1 Profile Was Written', '%1 Profiles Were Written', profiles.length)
        : trans.__('No Profile Was Written'),
      body: (
        <div className="jp-tether-written">
          {profiles.length > 0 && (
            <p>
              {trans._n(
                'It is a tile in the Launcher. Click it to get a notebook on the cluster.',
                'Each is a tile in the Launcher. Click one to get a notebook on the cluster.',
                profiles.length
              )}
            </p>
          )}
          {profiles.map(({ name, file }) => (
            <p key={name}>
              <strong>
                {model.profiles.find(each => each.name === name)?.displayName ?? name}
              </strong>{' '}
              <span className="jp-tether-path">{file}</span>
            </p>
          ))}
          <ul>
            {notes.map(note => (
              <li key={note}>
                <Prose text={note} />
              </li>
            ))}
          </ul>
        </div>
      ),
      buttons: [
        Dialog.cancelButton({ label: trans.__('Close') }),
        ...(canOpenLauncher ? [Dialog.okButton({ label: trans.__('Go to the Launcher') })] : [])
      ]
    });
    if (button.accept && !app.shell.currentWidget?.node.querySelector('.jp-Launcher')) {
      await commands.execute('launcher:create');
    }
  }

  async function contentOf(path: string): Promise<string> {
    const { contents } = serviceManager;
    if (((await contents.get(path, { content: false })).size ?? 0) > MOST_BYTES) {
      throw new Error(trans.__('The file is over 1 MiB. Choose a script or its settings.'));
    }
    return (await contents.get(path, { type: 'file', format: 'base64', content: true }))
      .content as string;
  }

  commands.addCommand(CommandIDs.init, {
    label: trans.__('Set Up Tether for a Cluster…'),
    describedBy: takesText('host'),
    execute: async args => {
      const look = (host: string) =>
        attempt(trans.__('Looking for a cluster…'), () => client.init(host.trim()));
      const here = args.triesHere ? await look('') : undefined;
      if (here && (here instanceof Error || here.profiles.length)) {
        return report(here);
      }
      const { value: host } =
        typeof args.host === 'string'
          ? { value: args.host }
          : await InputDialog.getText({
              title: trans.__('Set Up a Cluster'),
              label: here
                ? trans.__(
                    "No scheduler answers on this machine. Name your cluster's login node, as you would for ssh."
                  )
                : trans.__(
                    "Name your cluster's login node, as you would for ssh. Leave it empty if Jupyter runs on the cluster."
                  ),
              placeholder: 'user@login.example.org',
              okLabel: trans.__('Set Up')
            });
      if (host !== null) {
        await report(await look(host));
      }
    }
  });

  commands.addCommand(CommandIDs.import, {
    label: trans.__('Import as a Tether Profile…'),
    caption: trans.__('Of a job script, jobqueue.yaml or Spark settings. The file is not run.'),
    icon: tetherIcon.bindprops({ stylesheet: 'menuItem' }),
    describedBy: takesText('path'),
    isEnabled: args => Boolean(args.path ?? selectedFile()),
    execute: async args => {
      const path = typeof args.path === 'string' ? args.path : selectedFile();
      if (!path) {
        return;
      }
      const file = PathExt.basename(path);
      const { value: name } = await InputDialog.getText({
        title: trans.__('Import %1', file),
        label: trans.__('Name or title of the new profile'),
        text: PathExt.basename(file, PathExt.extname(file))
          .toLowerCase()
          .replace(/[^\w.]+/g, '-'),
        okLabel: trans.__('Import')
      });
      if (name !== null) {
        const read = async () => client.import(path, await contentOf(path), name);
        await report(await attempt(trans.__('Reading %1…', file), read));
      }
    }
  });

  commands.addCommand(CommandIDs.logIn, {
    label: trans.__('Log In to the Cluster Again'),
    describedBy: takesText('host'),
    isEnabled: args => Boolean(args.host ?? model.logins.length),
    execute: async args => {
      const host = typeof args.host === 'string' ? args.host : model.logins[0]?.host;
      await client
        .logIn(host)
        .catch((error: Error) => showErrorMessage(trans.__('The login failed'), error));
      await model.refresh();
    }
  });
}
