"""Injects faults in rounds, and counts the harm after each."""

import contextlib
import os
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from . import faults
from .sharing import join
from .user import leftovers, site, until

LINES = 100
PRINT = f"for n in range({LINES}): print(n, flush=True); time.sleep(0.02)"


class Chaos:
    def __init__(self, server, dice):
        self.server, self.user, self.dice = server, server.user, dice
        self.scheduler = os.environ["TETHER_CLUSTER"].removeprefix("old-")
        self.injected = Counter()
        self.harm = dict.fromkeys(["lines lost", "lines repeated", "kernels lost", "orphans"], 0)
        self.lines = 0
        self.kernels = []
        self.blows = {
            "server stopped": lambda: self.restart(signal.SIGTERM),
            "server killed": lambda: self.restart(signal.SIGKILL),
            "service killed": self.user.kill_service,
            "server and service killed": self.kill_both,
            "other login host": lambda: self.restart(host="" if self.user.host else "login2"),
            "kernel process killed": self.kill_kernel,
            "job cancelled": self.cancel_job,
            "first kernel of a shared job shut down": self.replace_first_of_shared,
            "service killed in a launch": self.spoil_launch,
        }
        self.cuts = ["reset", "black hole", "deaf node", "agent frozen", "service frozen"]
        if self.scheduler == "slurm":
            self.blows["controller restarted"] = self.restart_controller
            self.cuts.append("job suspended")

    def run(self, wanted):
        size = {"memory": "1GiB", "environment": {"venv": site("bare")}}
        self.user.save_profile("chaos", scheduler=self.scheduler, **size)
        count = 3 if wanted == 0 or self.scheduler == "yarn" else 6
        for kernel in [self.server.start("tether-chaos") for _ in range(count)]:
            self.enrol(kernel)
        self.share()
        # Each kind comes once before any comes twice.
        cuts, blows = [], []
        while not self.injected or self.injected.total() < wanted or (blows and not wanted):
            cuts = cuts or self.shuffled([*self.cuts * (4 if wanted else 1), "dead connection"])
            blows = blows or self.shuffled(self.blows)
            if wanted or not set(cuts) <= set(self.injected):
                self.cut_links([cuts.pop() for _ in self.one_of_each_job() if cuts])
            self.injected[blow := blows.pop()] += 1
            print(f"{self.injected.total()}: {blow}", flush=True)
            self.blows[blow]()
            self.take_stock()
        while self.kernels:
            self.kernels.pop().shut_down()
        self.take_stock()

    def report(self):
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(self.injected.items()))
        harm = ", ".join(f"{count} {kind}" for kind, count in self.harm.items())
        total = self.injected.total()
        return f"{total} faults on {self.scheduler} ({kinds}). Of {self.lines} lines: {harm}."

    def shuffled(self, kinds):
        return self.dice.sample(list(kinds), len(kinds))

    def enrol(self, kernel):
        kernel.mark = self.dice.random()
        kernel.run(f"import os, time; mark = {kernel.mark}; sent = 0")
        kernel.sent = 0
        view = kernel.when(lambda view: view["jobs"] and view["notebook"])
        kernel.job, kernel.host = view["jobs"][0]["id"], view["host"]
        kernel.pid, kernel.agent = kernel.value("(os.getpid(), os.getppid())")
        self.kernels.append(kernel)

    def one_of_each_job(self):
        return {kernel.job: kernel for kernel in self.kernels}.values()

    def share(self):
        """Sees to it that one job has three kernels."""
        job, count = Counter(kernel.job for kernel in self.kernels).most_common(1)[0]
        for _ in range(count, 3):
            self.enrol(join(next(kernel for kernel in self.kernels if kernel.job == job)))

    def replace_first_of_shared(self):
        job, _ = Counter(kernel.job for kernel in self.kernels).most_common(1)[0]
        first = next(kernel for kernel in self.kernels if kernel.job == job)
        self.kernels.remove(first)
        with ThreadPoolExecutor() as pool:
            ended = pool.submit(first.shut_down)
            self.share()
        assert ended.result()["cause"] == "released"

    def cut_links(self, kinds):
        """One in ten lasts beyond the heartbeat's patience, so that the link is made anew."""
        spans = [(26 if self.dice.random() < 0.1 else self.dice.uniform(0.2, 4)) for _ in kinds]
        requests = [kernel.begin(PRINT) for kernel in self.kernels]
        for kernel, request in zip(self.kernels, requests):
            kernel.await_output(request)
        with ThreadPoolExecutor(len(kinds)) as pool:
            list(pool.map(self.cut_link, self.shuffled(self.one_of_each_job()), kinds, spans))
        for kernel, request in zip(self.kernels, requests):
            numbers = kernel.finish(request)[1].split()
            self.lines += LINES
            self.harm["lines lost"] += len({str(n) for n in range(LINES)} - set(numbers))
            self.harm["lines repeated"] += len(numbers) - len(set(numbers))
            assert numbers == sorted(numbers, key=int)
            kernel.unread.clear()
        self.injected.update(kinds)

    def cut_link(self, kernel, kind, seconds):
        link = kernel.host, faults.endpoint_of(kernel)["port"]
        fault = {
            "reset": lambda: faults.reset(*link),
            "black hole": lambda: faults.black_hole(*link),
            "deaf node": lambda: faults.deaf(*link),
            "dead connection": lambda: faults.dead_connection(*link),
            "agent frozen": lambda: faults.frozen(kernel.agent),
            "service frozen": lambda: faults.frozen(self.user.service_pid()),
            "job suspended": lambda: faults.suspended(kernel.job),
        }[kind]
        with fault():
            wait_it_out = faults.lasting(28 if kind == "dead connection" else seconds)
            kernel.begin("sent += 1")
            kernel.sent += 1
            wait_it_out()

    def restart(self, how=signal.SIGTERM, host=None):
        self.server.restart(how, host)
        for kernel in self.kernels:
            kernel.resume()

    def kill_both(self):
        self.server.end(signal.SIGKILL)
        self.user.kill_service()
        self.restart()

    def restart_controller(self):
        faults.control("stop-ctld")
        faults.control("start-ctld")

    def kill_kernel(self):
        kernel = self.kernels.pop(self.dice.randrange(len(self.kernels)))
        job = kernel.job
        os.kill(kernel.pid, signal.SIGKILL)
        kernel.expect("status", None, lambda content: content["execution_state"] == "restarting")
        kernel.reconnect()
        self.enrol(kernel)
        self.harm["kernels lost"] += kernel.job != job

    def cancel_job(self):
        job = self.dice.choice(self.kernels).job
        inside = [kernel for kernel in self.kernels if kernel.job == job]
        self.kernels = [kernel for kernel in self.kernels if kernel.job != job]
        command = ["scancel"] if self.scheduler == "slurm" else ["yarn", "application", "-kill"]
        self.user.run(*command, job)
        assert {self.user.ended(kernel.id)["cause"] for kernel in inside} == {"cancelled"}
        self.enrol(self.server.start("tether-chaos"))
        self.share()

    def spoil_launch(self):
        """Whatever the launch comes to, it is then shut down, and must leave nothing."""
        service = self.user.service_pid()
        with ThreadPoolExecutor() as pool:
            launch = pool.submit(self.server.try_start, "tether-chaos")
            time.sleep(self.dice.uniform(0, 0.6 if self.scheduler == "slurm" else 4))
            os.kill(service, signal.SIGKILL)
        status, session = launch.result()
        if status == 201:
            self.server.request("DELETE", f"/api/kernels/{session['kernel']['id']}")

    def take_stock(self):
        def views():
            return {view["id"]: view for view in self.user.kernels()}

        def settled():
            now = views()
            return all(now[k.id]["state"] in ("running", "ended") for k in self.kernels) and now

        standing = until(settled)
        for kernel in list(self.kernels):
            view = standing[kernel.id]
            is_same = (view["state"], view["jobs"]) == ("running", [{"id": kernel.job}])
            if not is_same or kernel.value("(mark, sent)") != (kernel.mark, kernel.sent):
                self.harm["kernels lost"] += 1
                self.kernels.remove(kernel)
        with contextlib.suppress(AssertionError):
            until(lambda: not self.orphans(), 150)
        self.harm["orphans"] += len(self.orphans())
        assert not any(self.harm.values()), self.report()

    def orphans(self):
        """The cluster's own word, on jobs that are no kernel's."""
        listed = re.findall(r'^job (\S+)|"(application_\w+)', leftovers(), re.MULTILINE)
        return {"".join(job) for job in listed} - {kernel.job for kernel in self.kernels}
