"""What notebooks that share a job must do, on any scheduler."""

from .user import until

WAIT = "import os, time\ndef wait(file):\n    while not os.path.exists(file): time.sleep(0.05)\n"


def failure_of(kernel, code):
    reply, _ = kernel.finish(kernel.begin(code))
    assert reply["status"] == "error"
    return f"{reply['ename']}: {reply['evalue']}"


def join(first, folder=""):
    """A further notebook in this kernel's allocation, as the launcher's tile opens it."""
    server, view = first.server, first.view()
    request = {"profile": view["profile"], "allocation": view["allocation"], "folder": folder}
    kernel_id = server.call("POST", "/tether/api/start", request)["id"]
    server.call("POST", "/tether/api/adopt", {"kernelId": kernel_id})
    session = {"path": f"{folder}/{kernel_id}.ipynb".lstrip("/"), "type": "notebook", "name": ""}
    server.call("POST", "/api/sessions", {**session, "kernel": {"id": kernel_id}})
    return type(first)(server, kernel_id)


def outlives_the_first_kernel(first, compute):
    """`compute` is an expression that gives 5050 on the engine."""
    second = join(first)
    assert [first.value(compute), second.value(compute)] == [5050, 5050]
    first.run("own = 1")
    assert failure_of(second, "own").startswith("NameError")
    assert second.view()["jobs"] == first.view()["jobs"]
    done = first.server.user.run(
        "jupyter-tether", "exec", second.id, "--", "sh", "-c", "exit 7", check=False
    )
    assert done.returncode == 7, done.stderr
    first.shut_down()
    assert second.value(compute) == 5050
    second.shut_down()
    until(lambda: not first.server.call("GET", "/tether/api/overview")["allocations"])


def assert_progress_is_apart(first, second):
    """The first kernel's cell has one task that waits, and the second's has many short ones."""
    done = second.when(lambda view: view["tasks"] and view["tasks"]["done"] > 1)["tasks"]["done"]
    before = first.view()["tasks"]
    second.when(lambda view: view["tasks"]["done"] > done)
    assert first.view()["tasks"] == {**before, "running": 1, "left": 1}
