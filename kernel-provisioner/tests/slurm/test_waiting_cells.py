"""Cells that wait for a queued job run once and in order, whatever dies meanwhile."""

import json
import os
import signal
import time

from support import work
from support.cluster import cluster_full
from support.user import site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}


def test_they_run_with_jupyter_stopped_and_the_service_killed(own_server):
    user = own_server.user
    work.go_on(user)
    with cluster_full():
        kernel = own_server.launch("waiting", **PLAIN)
        requests = work.run_all(kernel)
        until(lambda: work.states_of(user, kernel.id) == ["queued"] * 5)
        own_server.end(signal.SIGTERM)
        user.kill_service()
    # No command is run meanwhile, since one would start a service.
    work.await_midway(user)
    assert work.journal_of(user, kernel.id) == work.undisturbed()
    own_server.begin()
    kernel.resume()
    assert work.shown_by(kernel, requests) == work.undisturbed()
    kernel.shut_down()


def test_they_run_though_both_are_killed_the_moment_that_they_are_on_disk(own_server):
    user = own_server.user
    work.go_on(user)
    with cluster_full():
        kernel = own_server.launch("waiting", **PLAIN)
        until(lambda: user.kernel(kernel.id)["jobs"])
        queue, service = user.folder_of(kernel.id) / "queue.json", user.service_pid()
        work.run_all(kernel)
        # `until` pauses for long enough to miss the moment.
        while not queue.exists() or len(json.loads(queue.read_text())["cells"]) < 5:
            time.sleep(0.002)
        own_server.process.kill()
        os.kill(service, signal.SIGKILL)
    work.await_midway(user)
    assert work.journal_of(user, kernel.id) == work.undisturbed()


def test_an_interrupt_drops_them_for_a_later_service_too(own_server):
    user = own_server.user
    with cluster_full():
        kernel = own_server.launch("waiting", **PLAIN)
        work.run_all(kernel, ["x = 1", "y = 2"])
        until(lambda: work.states_of(user, kernel.id) == ["queued"] * 2)
        kernel.interrupt()
        later = kernel.begin("print({'x', 'y'} & set(dir()))")
        until(lambda: work.states_of(user, kernel.id) == ["aborted", "aborted", "queued"])
        user.kill_service()
    assert kernel.finish(later)[1] == "set()\n"
    assert work.states_of(user, kernel.id) == ["aborted", "aborted", "ok"]
    kernel.shut_down()
