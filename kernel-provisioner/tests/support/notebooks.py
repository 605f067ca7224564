"""What an ordinary notebook may expect of each engine, on any scheduler."""

import os
import time

from .user import until

# Each gives the answers of `helper.version()` from many tasks, written in the usual way.
ANSWERS = {
    "dask": "held = client.map(helper.version, range(24)); answers = set(client.gather(held))",
    "spark": "answers = set(sc.range(24, numSlices=12).map(helper.version).collect())",
}
PRINT = {
    "dask": "client.submit(print, 'printed by' + ' a task', pure=False).result()",
    "spark": "sc.range(1, numSlices=1).foreach(lambda _: print('printed by' + ' a task'))",
}


def write_helper(folder, version):
    """As an editor would, some seconds after the last time. Python goes by whole seconds."""
    file = folder / "helper.py"
    before = file.stat().st_mtime if file.exists() else 0
    file.write_text(f"def version(_):\n    return {version}\n")
    os.utime(file, (time.time(), max(time.time(), before + 2)))


def answers(kernel, engine, first=""):
    kernel.run(f"{first}\n{ANSWERS[engine]}")
    return kernel.value("answers")


def failure_of(kernel, code):
    reply, _ = kernel.finish(kernel.begin(code))
    assert reply["status"] == "error"
    return reply["evalue"]


def shown_by(kernel, code):
    request = kernel.begin(code, store_history=True)
    assert kernel.finish(request)[0]["status"] == "ok"
    return "".join(each["data"]["text/plain"] for each in kernel.outputs(request, "display_data"))


def runs_new_code_after_a_restart_or_a_reload(kernel, engine, folder):
    jobs = kernel.view()["jobs"]
    write_helper(folder, 1)
    assert answers(kernel, engine, "import helper") == {1}
    kernel.restart()
    # The edit comes after the restart, which the workers must not have missed.
    write_helper(folder, 2)
    assert answers(kernel, engine, "import helper, importlib, sys") == {2}
    write_helper(folder, 3)
    assert answers(kernel, engine, "importlib.reload(helper)") == {3}
    write_helper(folder, 4)
    assert answers(kernel, engine, "del sys.modules['helper']; import helper") == {4}
    kernel.run("%load_ext autoreload\n%autoreload 2")
    kernel.run("pass")
    write_helper(folder, 5)
    assert answers(kernel, engine) == {5}
    kernel.run("%autoreload 0")
    assert kernel.view()["jobs"] == jobs


def logs_what_a_task_prints(kernel, engine):
    """Gives the worker whose log has it."""
    kernel.run(PRINT[engine])

    def worker():
        logs = kernel.server.user.tether("logs", kernel.id)
        return next((name for name, log in logs.items() if "printed by a task" in log), None)

    return until(worker, 30)
