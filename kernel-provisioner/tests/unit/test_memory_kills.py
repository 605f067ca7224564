import pytest
from jupyterlab_tether.agent.process.memory_kills import MemoryKills


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


@pytest.mark.parametrize(
    ("membership", "counter"),
    [
        ("0::/job_7", "sys/fs/cgroup/job_7/memory.events"),
        ("4:cpu:/\n3:memory:/job_7", "sys/fs/cgroup/memory/job_7/memory.oom_control"),
    ],
)
def test_a_kill_in_another_job_does_not_count(tmp_path, membership, counter):
    write(tmp_path, "proc/self/cgroup", membership)
    write(tmp_path, "proc/vmstat", "oom_kill 5\n")
    write(tmp_path, counter, "oom_kill_disable 0\noom_kill 1\n")
    kills = MemoryKills(tmp_path)
    write(tmp_path, "proc/vmstat", "oom_kill 6\n")
    assert not kills.has_risen()
    write(tmp_path, counter, "oom_kill_disable 0\noom_kill 2\n")
    assert [kills.has_risen(), kills.has_risen()] == [True, False]


def test_a_system_that_keeps_no_count(tmp_path):
    assert not MemoryKills(tmp_path).has_risen()
