"""What two safe defaults cost: encrypting Spark's traffic, and restarting Dask with its kernel."""

import functools

from support.user import site

from .stage import Stage
from .table import against, rounds, timed

# 512 MiB, sent uncompressed, of which half cross between the two nodes.
SHUFFLE = """
kibibyte = "repeat(unhex(sha2(string(id), 512)), 16) AS bytes"
rows = spark.range(2**19, numPartitions=8).selectExpr("id", kibibyte)
rows.repartition(8, "id").write.format("noop").mode("overwrite").save()
"""
# Without traffic between the executors, there would be nothing to encrypt.
CROSSED = """
quantiles = sc._gateway.new_array(sc._jvm.double, 0)
stages = sc._jsc.sc().statusStore().stageList(None, False, False, quantiles, None)
crossed = max(stages.apply(index).shuffleRemoteBytesRead() for index in range(stages.size()))
assert crossed > 200 * 2**20, crossed
"""
# The test site limits Java's compiler, which would keep it from using the processor's AES.
CONF = {
    "spark.shuffle.compress": "false",
    # The nodes share a disk, from which an executor could read the other's blocks.
    "spark.shuffle.readHostLocalDisk": "false",
    "spark.driver.defaultJavaOptions": "-Dcompiler=whole",
    "spark.executor.defaultJavaOptions": "-Dcompiler=whole",
}
CLUSTER = {
    "engine": "spark",
    "nodes": 2,
    "cores": 2,
    "memory": "3000MiB",
    "workers": {"count": 2, "cores": 1, "memory": "512MiB"},
    "environment": {"venv": site("engines")},
}


def measure():
    with Stage() as stage:
        confs = {
            "encrypted": CONF,
            "in the clear": {**CONF, "spark.network.crypto.enabled": "false"},
        }
        contenders, clients = {}, []
        for name, conf in confs.items():
            client = stage.tether(name.split()[-1], spark={"conf": conf}, **CLUSTER)
            contenders[name] = functools.partial(timed, client.run, SHUFFLE)
            clients.append(client)
        title = "A Spark shuffle of 512 MiB, encrypted against in the clear"
        times = rounds(6, contenders)
        for client in clients:
            client.run(CROSSED)
        yield against(title, times, *confs)
    with Stage() as stage:
        clients = {
            "Dask": stage.tether("dask", **{**CLUSTER, "engine": "dask"}),
            "local": stage.local(),
        }
        restarts = {name: functools.partial(timed, each.restart) for name, each in clients.items()}
        title = "A restart with Dask on 2 nodes, against a local kernel's"
        yield against(title, rounds(6, restarts), *clients)
