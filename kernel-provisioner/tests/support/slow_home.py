"""One host's mount of a user's home, which can be made slow or hung, as one over NFS can be."""

import subprocess
import threading

from .user import SCRIPTS, until


class Mount:
    """The tests and the cluster's nodes do not go through it, and see the same files at once."""

    def __init__(self, home):
        command = ["unshare", "--mount", "/usr/bin/python3", SCRIPTS / "slow-home.py", home]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.namespace = f"/proc/{self.process.pid}/ns/mnt"
        self.lines = []
        threading.Thread(target=self._listen, daemon=True).start()
        self.become("fast")

    def _listen(self):
        for line in self.process.stdout:
            self.lines.append(line.split())

    def said(self, kind):
        return [word for first, *words in self.lines if first == kind for word in words]

    def become(self, mode):
        """`fast`, `slow` (2 s a call), `hung`, or `no-names`, where writing a job's name hangs."""
        before = len(self.said("mode"))
        print(mode, file=self.process.stdin, flush=True)
        until(lambda: len(self.said("mode")) > before, 30)

    def remove(self):
        self.process.stdin.close()
        self.process.wait(30)
