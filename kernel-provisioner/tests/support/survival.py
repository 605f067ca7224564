"""What a kernel must outlive, on any scheduler."""

import os
import shutil
import signal
from pathlib import Path

from .user import site, until

# It goes on when the test makes the file "go", and makes the file "done".
CELL = """
import os, time
print("before", flush=True)
open("begun", "w").close()
while not os.path.exists("go"): time.sleep(0.05)
print("meanwhile", flush=True)
get_ipython().events.register("post_run_cell", lambda _: open("done", "w").close())
"""
STORED_JOURNAL = "journal-from-node.jsonl"


def let_the_cell_end(user):
    (user.home / "go").touch()
    until((user.home / "done").exists)


def agent_of(kernel):
    return kernel.value("__import__('os').getppid()")


def own_copy_of_the_service(user):
    """Gives the bundle that the user now runs. To change it is to upgrade."""
    [package] = Path(site("jupyter")).glob("lib/python*/site-packages/jupyterlab_tether")
    installed = shutil.copytree(package, user.home / "packages" / package.name)
    user.variables["PYTHONPATH"] = installed.parent
    return installed / "service/tether.cjs"


def kill_service(kernel):
    kernel.server.user.kill_service()


def restart_server(how):
    def restart(kernel):
        server = kernel.server
        before = server.sessions()
        server.restart(how)
        # The very first answer must have the session, or an open page would drop it.
        assert server.sessions() == before
        kernel.resume()

    return restart


def move_to(host):
    def move(kernel):
        before = kernel.server.sessions()
        kernel.server.restart(host=host)
        kernel.resume()
        assert kernel.server.sessions() == before

    return move


BLOWS = {
    "the server stopped": restart_server(signal.SIGTERM),
    "the server killed": restart_server(signal.SIGKILL),
    "the service killed": kill_service,
}


def survives(kernel, blow):
    def standing(view):
        return view["state"], view["jobs"], [worker["state"] for worker in view["workers"]]

    kernel.run("import os; x = 42")
    pid = kernel.value("os.getpid()")
    before = standing(kernel.when(lambda view: view["notebook"] and view["state"] == "running"))
    blow(kernel)
    kernel.when(lambda view: standing(view) == before and not view["detached"])
    assert kernel.value("(x, os.getpid())") == (42, pid)


def end_with_no_service(kernel, stored_journal, end_job):
    """Cells finish and begin with Jupyter and the service dead, and then their job is ended."""
    server, user = kernel.server, kernel.server.user
    kernel.run(
        "import os, signal, time; heard = []\n"
        "signal.signal(signal.SIGUSR1, lambda *_: heard.append(1));"
    )
    pid, [job] = kernel.value("os.getpid()"), kernel.view()["jobs"]
    first = kernel.begin("print('before')\nwhile not heard: time.sleep(0.05)\nprint('after')")
    kernel.begin("print('last'); time.sleep(600)")
    kernel.await_output(first)
    until(lambda: len(user.tether("outputs", kernel.id)) == 3)
    server.end(signal.SIGKILL)
    try:
        user.await_no_watchdog()
        user.kill_service()
        os.kill(pid, signal.SIGUSR1)
        until(lambda: '"text": "last' in stored_journal())
        end_job(job["id"])
        assert user.service_pid() == 0
    finally:
        server.begin()
    user.ended(kernel.id)
    _, whole, cut_short = user.tether("outputs", kernel.id)
    assert (whole["state"], whole["outputs"][0]["text"]) == ("ok", "before\nafter\n")
    assert (cut_short["state"], cut_short["outputs"][0]["text"]) == ("error", "last\n")
