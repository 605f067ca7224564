"""Simulated workers: the agent's own link, session and logs, with no program behind them.

Usage: python -m bench.crowd KERNEL_FOLDER SUBMISSION COUNT
"""

import asyncio
import itertools
import json
import random
import resource
import sys
import tempfile
from pathlib import Path

from jupyterlab_tether.agent.daemon.logs import Logs
from jupyterlab_tether.agent.transport.link import Link
from jupyterlab_tether.agent.transport.session import Session

LINES_PER_SECOND = 10
WORDS = ["read", "parse", "merge", "spill", "send", "fetch", "sort"]


class Worker:
    def __init__(self, settings):
        self.facts = {"host": f"simulated{settings['index']}", "address": "127.0.0.1", "job": "0"}
        self.facts.update(peers=1, cores=4, memory=2048)
        self.session = Session(None, tempfile.gettempdir(), self.handle_message, None)
        self.logs = Logs(self.session)
        self.link = Link(settings, lambda _: self.facts, self.renew)
        self.name = None
        self.lines = itertools.count()

    def renew(self, name):
        self.session = Session(name, self.session.scratch, self.handle_message, None)
        self.logs.move_to(self.session)
        return self.session

    def handle_message(self, order):
        if order["type"] == "start":
            self.name = order["name"]
            self.session.send(
                {
                    "type": "process",
                    "name": self.name,
                    "run": order["run"],
                    "report": {},
                    "exit": None,
                }
            )

    def log_a_line(self):
        n = next(self.lines)
        line = f"2026-01-01 00:00:00,000 - distributed.worker - INFO - {WORDS[n % 7]} task {n}\n"
        self.logs.write(self.name, line.encode())
        if n % (2 * LINES_PER_SECOND) == 0:
            usage = {"cpu": round(random.uniform(0, 4), 2), "memory": random.randrange(2048)}
            self.session.send({"type": "usage", "processes": {self.name: usage}})


async def main(folder, submission, count):
    endpoint = {**json.loads((folder / "service.json").read_text()), "addresses": ["127.0.0.1"]}
    secret = json.loads((folder / "secrets.json").read_text())["link"]
    settings = {"kernel": folder.name, "secret": secret, "submission": submission}
    settings.update(endpoint=endpoint, endpointFile="", dial="nodes")
    workers = [Worker({**settings, "index": index}) for index in range(count)]
    links = [asyncio.ensure_future(worker.link.run()) for worker in workers]
    loop = asyncio.get_running_loop()
    start = loop.time()
    # In ten groups, so that they do not all write at once.
    for turn in itertools.count():
        await asyncio.sleep(start + turn / 10 / LINES_PER_SECOND - loop.time())
        for worker in workers[turn % 10 :: 10]:
            if worker.name:
                worker.log_a_line()
        assert not links[turn % count].done()


resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
asyncio.run(main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
