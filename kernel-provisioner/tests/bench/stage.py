"""A user with a server, and the same kernel reached in each way that is compared."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from support import faults
from support.server import Server
from support.user import User, leftovers, site, until

from .client import Client

KERNEL = [site("bare/bin/python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
PLAIN = {"scheduler": "slurm", "cores": 1, "environment": {"venv": site("bare")}}
GATEWAY_PORTS = {"kernel": 8901, "enterprise": 8902}
FLOOR_PORT = 8903
# As people write it: one ssh that forwards the five ports, and runs the kernel.
TUNNEL = """
import json, os, shlex, sys
host, file = sys.argv[1], sys.argv[-1]
ports = [port for name, port in json.load(open(file)).items() if name.endswith("_port")]
forwards = [f"-L{port}:127.0.0.1:{port}" for port in ports]
os.execvp("ssh", ["ssh", "-F", "ssh-config", *forwards, host, shlex.join(sys.argv[2:])])
"""


def cluster_folder():
    return Path(os.environ["SLURM_CONF"]).parent


def is_open(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


class Stage(contextlib.ExitStack):
    def __init__(self, **variables):
        super().__init__()
        self.user = User(**variables)
        self.callback(until, lambda: not leftovers())
        self.callback(self._quietly, self.user.leave)
        self._save_spec("bare", KERNEL)
        # The benchmark may leave a websocket unread for minutes.
        self.server = self.serve("--ServerApp.websocket_ping_interval=0")

    def serve(self, *options, **variables):
        server = Server(self.user, *options, **variables)
        self.callback(self._quietly, server.stop)
        return server

    def local(self):
        return self._keep(Client(self.server, "bare"))

    def tether(self, name="plain", **settings):
        self.user.save_profile(name, **{**PLAIN, **settings})
        return self._keep(Client(self.server, f"tether-{name}"))

    def tunnel(self):
        """The cluster's own sshd forwards nothing, so another runs beside it, as the user."""
        home, address = self.user.home, faults.address_of("login2")
        for key in ("host-key", "key"):
            self.user.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        (home / "known").write_text(f"[{address}]:2222 {(home / 'host-key.pub').read_text()}")
        (home / "ssh-config").write_text("Port 2222\nIdentityFile key\nUserKnownHostsFile known\n")
        (home / "sshd-config").write_text(
            f'ListenAddress {address}:2222\nHostKey "{home}/host-key"\nStrictModes no\n'
            f'AuthorizedKeysFile "{home}/key.pub"\nPidFile none\n'
        )
        sshd = cluster_folder() / "openssh/usr/sbin/sshd"
        self._start_far(2222, sshd, "-D", "-e", "-f", home / "sshd-config")
        self._save_spec("ssh", [KERNEL[0], "-c", TUNNEL, address, *KERNEL])
        return self._keep(Client(self.server, "ssh"))

    def floor(self):
        """Two bare relays with TLS between them, in Tether's languages. They read nothing."""
        folder, address = self.user.home / "floor", faults.address_of("login2")
        folder.mkdir()
        for name in ("relay.py", "relay.mjs"):
            shutil.copy(Path(__file__).with_name(name), folder)
        files = ["-keyout", "floor/key", "-out", "floor/certificate"]
        self.user.run("openssl", "req", "-x509", "-nodes", "-subj", "/CN=floor", *files)
        self._start_far(FLOOR_PORT, KERNEL[0], "floor/relay.py", address, str(FLOOR_PORT))
        near = ["node", "floor/relay.mjs", address, str(FLOOR_PORT), KERNEL[-1]]
        self._save_spec("floor", [*near, *KERNEL[:-1]])
        return self._keep(Client(self.server, "floor"))

    def gateway(self, kind):
        """With no TLS, which is in its favour."""
        address, port, token = faults.address_of("login2"), GATEWAY_PORTS[kind], secrets.token_hex()
        program = site(f"{kind}-gateway/bin/jupyter-{kind}gateway")
        place = [f"--ip={address}", f"--port={port}"]
        self._start_far(port, program, *place, KG_AUTH_TOKEN=token, EG_AUTH_TOKEN=token)
        server = self.serve(
            f"--gateway-url=http://{address}:{port}",
            "--ServerApp.websocket_ping_interval=0",
            JUPYTER_GATEWAY_AUTH_TOKEN=token,
        )
        return self._keep(Client(server, "bare", protocols=()))

    def _start_far(self, port, *command, **variables):
        self.user.host = "login2"
        argv = self.user.argv(*command, **variables)
        self.user.host = ""
        log = self.user.home / f"far-{port}.log"
        with log.open("w") as file:
            process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        self.callback(process.wait)
        self.callback(process.terminate)
        address = faults.address_of("login2")
        until(lambda: is_open(address, port) or process.poll() is not None)
        assert process.poll() is None, log.read_text()

    def _keep(self, client):
        self.callback(client.close)
        client.run("1")
        return client

    def _save_spec(self, name, argv):
        folder = self.user.home / ".local/share/jupyter/kernels" / name
        folder.mkdir(parents=True)
        spec = {
            "argv": argv,
            "display_name": name,
            "language": "python",
            "interrupt_mode": "message",
        }
        (folder / "kernel.json").write_text(json.dumps(spec))

    @staticmethod
    def _quietly(end):
        """These print their logs, which only a failure needs."""
        has_failed = sys.exc_info()[0] is not None
        with contextlib.redirect_stdout(sys.stderr if has_failed else None):
            end()
