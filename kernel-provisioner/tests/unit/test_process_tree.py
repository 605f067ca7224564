import os
import subprocess

import pytest
from jupyterlab_tether.agent.process import process_tree
from support.user import until


@pytest.fixture
def leader():
    """A session with an orphan in it, and a child that has left it."""
    script = "(sleep 600 &); python3 -c 'import os; os.setsid(); print(flush=True); input()'; exit"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script], start_new_session=True, **pipes) as process:
        process.stdout.readline()
        yield process.pid
        process_tree.kill([process.pid])


def test_a_process_tree_is_the_session_and_its_descendants(leader):
    members = process_tree.process_trees([leader])[leader]
    assert sorted(member.session == leader for member in members) == [False, True, True]
    process_tree.kill([leader])
    pids = {member.pid for member in members}
    until(lambda: not pids & {member.pid for member in process_tree._from_proc()}, 20)


def test_ps_agrees_with_proc():
    by_proc, by_ps = (
        next(m for m in read() if m.pid == os.getpid())
        for read in (process_tree._from_proc, process_tree._from_ps)
    )
    assert by_ps[:3] == by_proc[:3]
    assert by_ps.resident_bytes == pytest.approx(by_proc.resident_bytes, rel=0.2)
