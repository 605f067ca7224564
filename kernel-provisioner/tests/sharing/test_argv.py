"""A client that knows only a kernelspec's `argv`, over TCP, as VS Code does."""

import json
import shutil
import signal
import socket
import subprocess

from jupyter_client import BlockingKernelClient
from jupyter_client.connect import write_connection_file
from support.cluster import cluster_full, jobs
from support.user import User, site, until

GREETED = """import socket, sys
print(len(socket.create_connection(("127.0.0.1", int(sys.argv[1]))).recv(1)))"""


class ArgvClient:
    def __init__(self, user, name="connection.json", **settings):
        user.save_profile(
            "plain", scheduler="slurm", environment={"venv": site("bare")}, **settings
        )
        user.tether("sync")
        self.user = user
        self.file, self.ports = write_connection_file(
            str(user.home / name), ip="127.0.0.1", key=b"secret"
        )
        self.start()

    def start(self):
        spec = self.user.home / ".local/share/jupyter/kernels/tether-plain/kernel.json"
        argv = [
            word.format(connection_file=self.file) for word in json.loads(spec.read_text())["argv"]
        ]
        self.process = subprocess.Popen(self.user.argv(*argv), stderr=subprocess.PIPE, text=True)
        self.client = BlockingKernelClient(connection_file=self.file)
        self.client.load_connection_file()
        until(self.is_listening)
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports["hb_port"])) == 0

    def end(self, how):
        self.client.stop_channels()
        self.process.send_signal(how)
        self.process.wait(60)

    def printed(self, request, stream="stdout"):
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            is_own = message["parent_header"].get("msg_id") == request
            if is_own and message["content"].get("name") == stream:
                return message["content"]["text"]

    def reply(self, request):
        while (message := self.client.get_shell_msg(timeout=120))["parent_header"][
            "msg_id"
        ] != request:
            pass
        return message["content"]

    def run(self, code):
        request = self.client.execute(code)
        text = self.printed(request)
        assert self.reply(request)["status"] == "ok"
        return text

    def shut_down(self, restart=False):
        assert (
            self.client.shutdown(restart, reply=True, timeout=60)["content"]["restart"] == restart
        )
        assert self.process.wait(60) == 0
        self.client.stop_channels()


def test_it_waits_runs_interrupts_restarts_and_shuts_down(newcomer):
    with cluster_full() as release:
        kernel = ArgvClient(newcomer)
        dropped = kernel.client.execute("print('never')")
        assert "is in the queue" in kernel.printed(dropped, "stderr")
        kernel.process.send_signal(signal.SIGINT)
        assert kernel.reply(dropped)["status"] == "aborted"
        first = kernel.client.execute("import os, time; x = 42; print(os.uname().nodename)")
        assert "is in the queue" in kernel.printed(first, "stderr")
        assert kernel.client.hb_channel.is_beating()
        release()
    assert kernel.printed(first) == "node1\n"
    [job] = jobs()

    for interrupt in (
        lambda: kernel.process.send_signal(signal.SIGINT),
        lambda: kernel.client.control_channel.send(
            kernel.client.session.msg("interrupt_request", {})
        ),
    ):
        sleeping = kernel.client.execute("print('asleep', flush=True); time.sleep(600)")
        kernel.printed(sleeping)
        interrupt()
        assert kernel.reply(sleeping)["ename"] == "KeyboardInterrupt"
    asking = kernel.client.execute("print(input())", allow_stdin=True)
    kernel.client.get_stdin_msg(timeout=60)
    kernel.client.input("typed")
    assert kernel.printed(asking) == "typed\n"
    service = newcomer.service_pid()
    newcomer.kill_service()
    until(lambda: newcomer.service_pid() not in (0, service))
    assert kernel.run("print(x)") == "42\n"

    for end in (
        lambda: kernel.end(signal.SIGKILL),
        lambda: kernel.end(signal.SIGTERM),
        lambda: kernel.shut_down(True),
    ):
        end()
        kernel.start()
        assert kernel.run("print('x' in dir()); x = 1") == "False\n"
        assert jobs() == [job]
    kernel.shut_down()
    until(lambda: not jobs())


def test_no_other_user_is_greeted_and_the_job_ends_once_the_client_has_gone(newcomer):
    kernel = ArgvClient(newcomer, detached_timeout="3s")
    assert kernel.run("print(1)") == "1\n"
    greet = ["python3", "-c", GREETED, str(kernel.ports["iopub_port"])]
    assert newcomer.run(*greet).stdout == "1\n"
    stranger = User(name="tether-stranger")
    assert stranger.run(*greet).stdout == "0\n"
    shutil.rmtree(stranger.home)
    kernel.end(signal.SIGKILL)
    [view] = newcomer.tether("ls", "--all")
    assert newcomer.ended(view["id"])["cause"] == "released"
    assert not jobs()


def test_vs_codes_own_code_does_not_keep_the_first_cell_back(newcomer):
    with cluster_full() as release:
        kernel = ArgvClient(newcomer, "kernel-v3abc.json")
        assert (
            kernel.reply(kernel.client.execute("early = 1", store_history=False))["status"] == "ok"
        )
        first = kernel.client.execute("print(early)")
        assert "is in the queue" in kernel.printed(first, "stderr")
        release()
    assert kernel.printed(first) == "1\n"
    kernel.shut_down()
    until(lambda: not jobs())


def test_a_cancelled_job_is_named_in_the_cell_and_ends_the_process(newcomer):
    with cluster_full():
        kernel = ArgvClient(newcomer)
        first = kernel.client.execute("1")
        kernel.printed(first, "stderr")
        newcomer.run("scancel", jobs()[0][0])
        assert "cancelled" in kernel.printed(first, "stderr")
        assert kernel.process.wait(60) == 1 and "cancelled" in kernel.process.stderr.read()
        kernel.client.stop_channels()
