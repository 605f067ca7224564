"""A real Jupyter server with its default settings, used as a browser would use it."""

import json
import re
import secrets
import signal
import socket
import subprocess
import urllib.error
import urllib.request

from .faults import address_of
from .kernel import Kernel
from .user import until


def fetch(request, timeout=None):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=timeout
        )
    except urllib.error.HTTPError as error:
        return error


def status_of(url):
    with fetch(url) as response:
        return response.status


class Server:
    def __init__(self, user, *options, **variables):
        self.user = user
        self.token = secrets.token_hex()
        self.options, self.variables = options, variables
        self.begin()

    def begin(self):
        """Starts it, on the host where its user now is."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        ip = address_of(self.user.host) if self.user.host else "127.0.0.1"
        self.log = self.user.home / f"server-{port}.log"
        command = ["jupyter", "server", f"--port={port}", f"--ip={ip}", *self.options]
        with self.log.open("w") as log:
            argv = self.user.argv(*command, JUPYTER_TOKEN=self.token, **self.variables)
            self.process = subprocess.Popen(argv, stdout=log, stderr=log, stdin=subprocess.DEVNULL)
        until(self.is_listening)

    def is_listening(self):
        """It names its port, which may not be the one asked for, a little before it binds it."""
        assert self.process.poll() is None, self.log.read_text()
        named = re.search(r"is running at:[^/]*//([\d.]+):(\d+)", self.log.read_text())
        with socket.socket() as probe:
            self.address = named and f"{named[1]}:{named[2]}"
            return named and probe.connect_ex((named[1], int(named[2]))) == 0

    def end(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(60)

    def restart(self, how=signal.SIGTERM, host=None):
        self.end(how)
        self.user.host = self.user.host if host is None else host
        self.begin()

    def sessions(self):
        listed = self.call("GET", "/api/sessions")
        return {(each["id"], each["path"], each["kernel"]["id"]) for each in listed}

    def request(self, method, path, body=None, token=None, timeout=None):
        """Gives the status and the answer."""
        request = urllib.request.Request(
            f"http://{self.address}{path}",
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"token {token or self.token}"},
        )
        with fetch(request, timeout) as response:
            return response.status, json.loads(response.read() or "null")

    def call(self, method, path, body=None):
        status, answer = self.request(method, path, body)
        assert status < 300, answer
        return answer

    def kernelspecs(self):
        return self.call("GET", "/api/kernelspecs")["kernelspecs"]

    def kernel_ids(self):
        return [kernel["id"] for kernel in self.call("GET", "/api/kernels")]

    def try_start(self, spec, path=None):
        until(lambda: spec in self.kernelspecs())
        path = path or f"{secrets.token_hex(4)}.ipynb"
        session = {"path": path, "name": path.split("/")[-1], "type": "notebook"}
        return self.request("POST", "/api/sessions", {**session, "kernel": {"name": spec}})

    def start(self, spec, path=None):
        status, session = self.try_start(spec, path)
        assert status == 201, session
        return Kernel(self, session["kernel"]["id"])

    def launch(self, name, path=None, **settings):
        self.user.save_profile(name, **settings)
        return self.start(f"tether-{name}", path)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            print(self.log.read_text()[-6000:])
