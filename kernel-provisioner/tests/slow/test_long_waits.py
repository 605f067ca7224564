import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from support.cluster import cluster_full
from support.user import leftovers, site, until

PLAIN = {"scheduler": "slurm", "environment": {"venv": site("bare")}}
QUEUE_SECONDS = 150


def test_a_long_wait_in_the_queue_loses_no_cell(server, newcomer):
    """The server gives up on a silent kernel after 120 s, and a script after 60 s."""
    newcomer.save_profile("batch", **PLAIN)
    newcomer.tether("sync")
    newcomer.write_notebook("in.ipynb", "tether-batch", "print(6 * 7)")
    with ThreadPoolExecutor() as pool, cluster_full() as release:
        script = pool.submit(newcomer.run, "papermill", "in.ipynb", "out.ipynb")
        kernel = server.launch("patient", **PLAIN)
        request = kernel.begin("print('typed at the start')")
        until(lambda: leftovers().count("PENDING") == 2)
        queued_at = time.monotonic()
        while time.monotonic() - queued_at < QUEUE_SECONDS:
            kernel.keep_alive(5)
            assert kernel.view()["state"] == "queued"
        release()
        assert kernel.finish(request)[1] == "typed at the start\n"
        script.result()
    assert newcomer.printed_in("out.ipynb") == "42\n"
    assert len(kernel.shut_down()["jobs"]) == 1


def test_a_restart_while_queued_keeps_the_place_in_the_queue(server):
    with cluster_full():
        kernel = server.launch("patient", **PLAIN)
        jobs = kernel.when(lambda view: view["jobs"])["jobs"]
        kernel.restart()
        request = kernel.begin("print(6 * 7)")
    assert kernel.finish(request)[1] == "42\n"
    assert kernel.shut_down()["jobs"] == jobs


def test_interrupting_a_queued_script_cancels_its_job(newcomer):
    newcomer.save_profile("batch", **PLAIN)
    newcomer.tether("sync")
    newcomer.write_notebook("in.ipynb", "tether-batch", "1")
    with cluster_full():
        script = subprocess.Popen(newcomer.argv("jupyter", "execute", "in.ipynb"))
        until(lambda: "PENDING" in leftovers())
        script.send_signal(signal.SIGINT)
        script.wait(60)
        until(lambda: "PENDING" not in leftovers(), 60)


def test_a_batch_job_that_meets_its_time_limit_writes_what_it_has(newcomer):
    user, bare = newcomer, {"venv": site("bare")}
    user.save_profile("brief", scheduler="slurm", walltime="1m", environment=bare)
    endless = "import time; print('begun'); time.sleep(3600)"
    user.write_notebook("in.ipynb", "python3", "print('first')", endless, "print('never')")
    words = ["run", "in.ipynb", "--profile", "brief", "--output", "out.ipynb"]
    done = user.run("jupyter-tether", *words, check=False)
    assert done.returncode == 1 and "Cell 2 did not finish" in done.stderr
    assert "time limit" in done.stderr
    assert user.printed_in("out.ipynb") == "first\nbegun\n"
