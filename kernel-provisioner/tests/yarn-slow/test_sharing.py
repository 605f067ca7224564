"""Two notebooks in one YARN application."""

import glob

import pytest
from support import sharing
from support.environments import private_venv
from support.user import site

[SPARK_HOME] = glob.glob(site("engines/lib/python*/site-packages/pyspark"))
SUMS = {
    "dask": "client.submit(sum, client.map(abs, range(101))).result()",
    "spark": "spark.range(101).groupBy().sum().first()[0]",
}


@pytest.mark.usefixtures("no_kernel_is_left")
@pytest.mark.parametrize("engine", SUMS)
def test_the_second_notebook_outlives_the_first(server, user, engine):
    environment = (
        {"venv": str(private_venv(user, "engines"))}
        if engine == "dask"
        else {"venv": site("bare"), "variables": {"SPARK_HOME": SPARK_HOME}}
    )
    workers = {"count": 1, "cores": 1, "memory": "600MiB"}
    first = server.launch(
        engine, scheduler="yarn", engine=engine, workers=workers, environment=environment
    )
    sharing.outlives_the_first_kernel(first, SUMS[engine])
