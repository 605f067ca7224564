"""A notebook as a batch job."""

import json
import os
import signal
import subprocess

import pytest
from support import work
from support.user import is_alive, until


def run(user, notebook, output, *more):
    words = ["run", notebook, "--profile", "local", "--output", output, *more]
    return user.run("jupyter-tether", *words, check=False)


def test_it_writes_the_result_and_releases_the_job(newcomer):
    user = newcomer
    user.write_notebook("in.ipynb", "python3", "x = 6", "", "print(x * 7)")
    before = (user.home / "in.ipynb").read_bytes()
    done = run(user, "in.ipynb", "my result.ipynb")
    assert (done.returncode, done.stdout) == (0, f"Wrote {user.home}/my result.ipynb.\n")
    assert [count for count, _ in work.saved_in(user, "my result.ipynb")] == [1, None, 2]
    assert user.printed_in("my result.ipynb") == "42\n"
    assert (user.home / "in.ipynb").read_bytes() == before
    [view] = user.kernels()
    assert user.ended(view["id"])["cause"] == "released"


def test_it_shows_progress_and_after_an_error_writes_the_file_and_fails(newcomer):
    newcomer.write_notebook("in.ipynb", "python3", *work.CELLS)
    words = ["run", "in.ipynb", "--profile", "local", "--output", "out.ipynb"]
    argv = newcomer.argv("jupyter-tether", *words)
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as command:
        assert "1 of 5 cells done.\n" in command.stderr
        work.go_on(newcomer)
        assert "Cell 4 failed. ZeroDivisionError" in command.stderr.read()
    assert command.returncode == 1
    assert work.saved_in(newcomer, "out.ipynb") == work.undisturbed()


def test_a_kernel_that_dies_ends_it_with_the_reason(newcomer):
    dying = "import os, time; print('before', flush=True); time.sleep(0.5); os._exit(3)"
    newcomer.write_notebook("in.ipynb", "python3", dying, "print('never')")
    done = run(newcomer, "in.ipynb", "out.ipynb")
    assert done.returncode == 1 and "Cell 1 did not finish" in done.stderr
    assert newcomer.printed_in("out.ipynb") == "before\n"


def test_it_finishes_though_its_terminal_and_then_the_service_are_killed(newcomer):
    user = newcomer
    user.write_notebook("in.ipynb", "python3", *work.CELLS)
    script = "jupyter-tether run in.ipynb --profile local --output out.ipynb --detach; sleep 600"
    argv = user.argv("bash", "-c", script)
    with subprocess.Popen(argv, stdout=subprocess.PIPE, start_new_session=True) as terminal:
        assert b"will write" in terminal.stdout.readline()
        work.await_midway(user)
        members = subprocess.check_output(["pgrep", "--session", str(terminal.pid)]).split()
        for pid in members:
            os.kill(int(pid), signal.SIGKILL)
    until(lambda: not any(is_alive(int(pid)) for pid in members))
    user.kill_service()
    work.go_on(user)
    # No command is run meanwhile, since one would start a service.
    until((user.home / "out.ipynb").exists)
    assert work.saved_in(user, "out.ipynb") == work.undisturbed()
    assert user.ended(user.kernels()[0]["id"])["cause"] == "released"


def test_a_result_file_that_was_changed_meanwhile_is_left(newcomer):
    edit = "open('out.ipynb', 'w').write('mine'); print('ran')"
    newcomer.write_notebook("in.ipynb", "python3", edit)
    done = run(newcomer, "in.ipynb", "out.ipynb")
    assert done.returncode == 0 and "was changed during the run" in done.stderr
    assert (newcomer.home / "out.ipynb").read_text() == "mine"
    assert newcomer.printed_in("out-1.ipynb") == "ran\n"


@pytest.mark.parametrize(
    ("text", "output", "said"),
    [
        (None, "out.ipynb", "There is no such file"),
        ("<<<<<<< HEAD\n", "out.ipynb", "It is not JSON"),
        (json.dumps({"nbformat": 3}), "out.ipynb", "nbformat 3"),
        (json.dumps({"nbformat": 4, "cells": []}), "out.ipynb", "no code to run"),
        ("", "absent/out.ipynb", "There is no folder"),
    ],
)
def test_bad_input_is_refused_before_a_job_is_queued(user, text, output, said):
    user.write_notebook("bad.ipynb", "python3", "1")
    if text:
        (user.home / "bad.ipynb").write_text(text)
    done = run(user, "absent.ipynb" if text is None else "bad.ipynb", output)
    assert (done.returncode, said in done.stderr, user.kernels()) == (1, True, [])
