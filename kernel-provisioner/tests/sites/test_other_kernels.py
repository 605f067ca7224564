import signal

from support import work
from support.user import site, until

SLURM = {"scheduler": "slurm", "environment": {"venv": site("bare")}}


def test_an_r_kernel_runs_and_can_be_interrupted_and_restarted(server):
    kernel = server.launch("r", **SLURM, kernel="ir")
    assert kernel.run('x <- 6 * 7; cat(x, Sys.info()[["nodename"]])').startswith("42 node")
    assert kernel.ask("kernel_info", {})["language_info"]["name"] == "R"
    assert server.kernelspecs()["tether-r"]["spec"]["language"] == "R"

    request = kernel.begin('cat("begun"); flush.console(); Sys.sleep(3600)')
    kernel.await_output(request)
    kernel.when(lambda view: view["busy"])
    kernel.interrupt()
    assert kernel.finish(request)[0]["status"] != "ok"
    assert kernel.run("cat(x)") == "42"

    jobs = kernel.view()["jobs"]
    kernel.restart()
    assert kernel.run('cat(exists("x"))') == "FALSE"
    assert kernel.view()["jobs"] == jobs
    assert kernel.shut_down()["cause"] == "released"


def test_an_r_kernels_cells_run_and_keep_their_outputs_with_jupyter_killed(own_server):
    user = own_server.user
    kernel = own_server.launch("r", **SLURM, kernel="ir")
    waiting = 'cat("before\\n"); flush.console(); while (!file.exists("go")) Sys.sleep(0.05)'
    cells = [waiting + '; cat("after\\n")', "6 * 7", 'stop("on purpose")', 'cat("never")']
    kernel.await_output(work.run_all(kernel, cells)[0])
    until(lambda: len(work.states_of(user, kernel.id)) == 4)
    own_server.end(signal.SIGKILL)
    work.go_on(user)
    printed, shown, failed, never = (outputs for _, outputs in work.journal_of(user, kernel.id))
    assert work.states_of(user, kernel.id) == ["ok", "ok", "error", "aborted"]
    assert (printed[0]["text"], shown[0]["data"]["text/plain"]) == ("before\nafter\n", "[1] 42")
    assert "on purpose" in failed[0]["evalue"] and never == []


def test_a_kernelspec_that_is_not_there_is_named_with_those_that_are(server):
    view = server.user.ended(server.launch("julia", **SLURM, kernel="julia-1.10").id)
    assert view["cause"] == "missing-package"
    assert "julia-1.10. It has: ir, python3" in view["message"]
