import path from 'node:path';
import type { Environment } from '../../model/host';
import { NotFoundError } from '../../util/errors';
import { makePrivateFolder, readText, replaceFile } from '../../util/files';
import { OWN_COMMAND } from '../../util/own-command';
import { Gateway } from './gateway';

/** What a record keeps of Jupyter's environment, for an ssh that no request has started. */
export const SSH_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|SHELL|SSH_AUTH_SOCK|SSH_SK_PROVIDER|XDG_RUNTIME_DIR|KRB5\w+)$/;

/**
 * The variables that ssh gets. Its configuration may need any, so only Jupyter's, which hold
 * tokens, are left out.
 */
export function sshEnvironment(all: Environment): Environment {
  return Object.fromEntries(Object.entries(all).filter(([name]) => !/^(JUPYTER|JPY)/.test(name)));
}

const ASKPASS =
  '#!/bin/sh\nexec "$TETHER_NODE" "$TETHER_BUNDLE" service ask -- "$TETHER_API" "$TETHER_LOGIN" "$1"\n';

/** The login nodes that this service reaches over ssh, with one `Gateway` for each. */
export class Gateways {
  private readonly known = new Map<string, Gateway>();

  constructor(
    private readonly stateFolder: string,
    private readonly apiSocket: string
  ) {}

  get all(): Gateway[] {
    return [...this.known.values()];
  }

  of(destination: string, environment: Environment): Gateway {
    // A service that takes a kernel over is newer than its record, and may be of another login.
    const variables = { ...environment, ...sshEnvironment(process.env as Environment) };
    const gateway =
      this.known.get(destination) ??
      new Gateway(destination, variables, () => this.askpass(destination));
    this.known.set(destination, gateway);
    return gateway;
  }

  named(destination: string): Gateway {
    const gateway = this.known.get(destination);
    if (!gateway) {
      throw new NotFoundError(`Tether is not logging in to ${destination}.`);
    }
    return gateway;
  }

  /** The variables that send ssh's questions to the service. /tmp may not let a script run. */
  private async askpass(destination: string): Promise<Environment> {
    const file = path.join(this.stateFolder, 'askpass');
    if ((await readText(file)) !== ASKPASS) {
      await makePrivateFolder(this.stateFolder);
      await replaceFile(file, ASKPASS, 0o700);
    }
    return {
      // Before 8.4, OpenSSH goes by DISPLAY.
      SSH_ASKPASS: file,
      SSH_ASKPASS_REQUIRE: 'force',
      DISPLAY: 'none',
      TETHER_NODE: OWN_COMMAND[0],
      TETHER_BUNDLE: OWN_COMMAND[1],
      TETHER_API: this.apiSocket,
      TETHER_LOGIN: destination
    };
  }
}
