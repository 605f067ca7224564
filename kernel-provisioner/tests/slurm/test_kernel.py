"""All that a local kernel does, through the link."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import pytest
from support.user import site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("engines")}}


@pytest.fixture(scope="module")
def kernel(server):
    folder = server.user.home / "it's a $(project)"
    folder.mkdir()
    kernel = server.launch("plain", f"{folder.name}/work.ipynb", walltime="1h", **PLAIN)
    yield kernel
    assert kernel.shut_down()["cause"] == "released"


def test_runs_on_a_node_as_the_user_in_the_notebooks_folder(kernel):
    kernel.run("import importlib.util, os, socket, sys")
    view = kernel.view()
    assert kernel.value("socket.gethostname()") == view["host"]
    assert view["host"] in ("node1", "node2", "node3")
    assert kernel.value("os.environ['SLURM_JOB_ID']") == view["jobs"][0]["id"]
    assert kernel.value("os.getuid()") != 0
    assert kernel.value("os.getcwd()") == str(kernel.server.user.home / "it's a $(project)")


def test_the_environment_has_no_tether_and_none_of_jupyters_secrets(kernel):
    kernel.run("import importlib.util, os, sys")
    assert kernel.value("sys.prefix") == site("engines")
    assert kernel.value("importlib.util.find_spec('jupyterlab_tether')") is None
    assert kernel.server.token not in kernel.value("str(os.environ)")


def test_time_left_is_the_schedulers(kernel):
    view = kernel.when(lambda view: view["endsAt"])
    assert 3590 < (view["endsAt"] - view["createdAt"]) / 1000 < 3900


def test_interrupt_stops_a_loop(kernel):
    request = kernel.begin("print('looping', flush=True)\nwhile True: pass")
    kernel.expect("stream", request)
    kernel.when(lambda view: view["busy"] and view["usage"] and view["usage"]["cpu"] > 0.1)
    kernel.interrupt()
    assert kernel.finish(request)[0]["ename"] == "KeyboardInterrupt"
    kernel.when(lambda view: not view["busy"])


def test_input(kernel):
    request = kernel.begin("print(input('Name? ').upper())")
    assert kernel.expect("input_request", request)["content"]["prompt"] == "Name? "
    kernel.send("input_reply", {"value": "zoë"}, "stdin")
    assert kernel.finish(request)[1] == "ZOË\n"


def test_completion(kernel):
    kernel.run("unusual_name = 1")
    assert "unusual_name" in kernel.ask("complete", {"code": "unusu", "cursor_pos": 5})["matches"]


def test_a_widget_carries_binary_buffers_both_ways(kernel):
    request = kernel.begin(
        "import hashlib, ipywidgets\nimage = ipywidgets.Image(value=bytes(range(256)))"
    )
    opened = kernel.expect("comm_open", request, lambda content: content["data"]["buffer_paths"])
    assert bytes(opened["buffers"][0]) == bytes(range(256))

    sent = os.urandom(6 * 2**20)
    update = {"method": "update", "state": {}, "buffer_paths": [["value"]]}
    kernel.send(
        "comm_msg", {"comm_id": opened["content"]["comm_id"], "data": update}, buffers=[sent]
    )
    assert (
        kernel.value("hashlib.sha256(image.value).hexdigest()") == hashlib.sha256(sent).hexdigest()
    )


def test_50_mib_of_display_data(kernel):
    request = kernel.begin(
        "import hashlib, os\n"
        "text = os.urandom(25 * 2**20).hex()\n"
        "display({'text/plain': text}, raw=True)"
    )
    text = kernel.expect("display_data", request)["content"]["data"]["text/plain"]
    assert len(text) == 50 * 2**20
    digest = kernel.value("hashlib.sha256(text.encode()).hexdigest()")
    assert hashlib.sha256(text.encode()).hexdigest() == digest


def test_the_debugger_stops_at_a_breakpoint(kernel):
    def debug(command, **arguments):
        request = {"type": "request", "seq": next(numbers), "command": command}
        reply = kernel.ask("debug", {**request, "arguments": arguments}, "control")
        assert reply["success"], reply
        return reply.get("body")

    numbers = iter(range(1, 100))
    code = "def double(n):\n    twice = 2 * n\n    return twice\nprint(double(21))"
    debug("initialize", clientID="test", adapterID="python", pathFormat="path", linesStartAt1=True)
    debug("attach")
    source = debug("dumpCell", code=code)["sourcePath"]
    debug("setBreakpoints", source={"path": source}, breakpoints=[{"line": 3}])
    debug("configurationDone")
    request = kernel.begin(code)
    stopped = kernel.expect("debug_event", None, lambda content: content["event"] == "stopped")
    thread = stopped["content"]["body"]["threadId"]
    frame = debug("stackTrace", threadId=thread)["stackFrames"][0]
    assert debug("evaluate", expression="twice", frameId=frame["id"])["result"] == "42"
    debug("continue", threadId=thread)
    assert kernel.finish(request)[1] == "42\n"
    debug("disconnect", restart=False, terminateDebuggee=False)


def test_what_the_process_writes_reaches_the_kernel_log(kernel):
    kernel.run("import os; os.write(2, 'straight to the descriptor ✓\\n'.encode())")
    user = kernel.server.user
    until(lambda: "straight to the descriptor ✓" in user.tether("logs", kernel.id[:8])["kernel"])
    assert "straight to" not in user.tether("logs", kernel.id)["job"]


def test_a_crash_restarts_the_kernel_in_the_same_job(kernel):
    jobs = kernel.view()["jobs"]
    pid = kernel.value("__import__('os').getpid()")
    kernel.begin("import os; os.abort()")
    kernel.expect("status", None, lambda content: content["execution_state"] == "restarting")
    kernel.reconnect()
    assert kernel.value("__import__('os').getpid()") != pid
    assert kernel.view()["jobs"] == jobs


def test_a_restart_ends_what_the_old_kernel_started(kernel):
    kernel.run("import subprocess; child = subprocess.Popen(['sleep', '600'])")
    child = Path(f"/proc/{kernel.value('child.pid')}/cmdline")
    kernel.restart()
    assert kernel.value("'child' in globals()") is False
    until(lambda: not child.exists() or not child.read_bytes())


def test_jupyter_kernel_test(user):
    user.save_profile("conformance", **PLAIN)
    user.tether("sync")
    shutil.copy(Path(__file__).parent.parent / "support/conformance.py", user.home)
    report = user.run("python", "-m", "unittest", "-v", "conformance").stderr
    print(report)
    assert "Ran 12 tests" in report
    assert re.findall(r"(\S+) \.\.\. skipped", report) == ["(hist_access_type='range')"]
