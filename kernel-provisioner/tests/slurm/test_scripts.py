"""Notebooks run with no server."""

import pytest
from support.user import leftovers, site, until

CELL = "import socket; print(client.submit(sum, [40, 2]).result(), socket.gethostname()[:4])"


@pytest.mark.parametrize(
    "command",
    [
        ("jupyter", "execute", "--output=out.ipynb", "in.ipynb"),
        ("papermill", "in.ipynb", "out.ipynb"),
    ],
    ids=["jupyter execute", "papermill"],
)
def test_runs_a_notebook_and_leaves_no_job(newcomer, command):
    environment = {"python": site("engines/bin/python")}
    newcomer.save_profile("batch", scheduler="slurm", engine="dask", environment=environment)
    newcomer.tether("sync")
    newcomer.write_notebook("in.ipynb", "tether-batch", CELL)
    # As if Jupyter itself ran in a job. These must not reach the new one.
    newcomer.run(*command, SLURM_NTASKS="9", SLURM_MEM_PER_CPU="9000", SQUEUE_PARTITION="urgent")
    assert newcomer.printed_in("out.ipynb") == "42 node\n"
    assert [kernel["cause"] for kernel in newcomer.tether("ls", "--all")] == ["released"]
    until(lambda: leftovers() == "", 60)
