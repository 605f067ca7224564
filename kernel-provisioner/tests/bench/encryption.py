"""What the encryption of Spark's traffic costs a shuffle, against a profile that turns it off."""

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
# The test site limits Java's compiler, which would keep it from using the processor's AES.
CONF = {
    "spark.shuffle.compress": "false",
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
        contenders = {}
        for name, conf in confs.items():
            client = stage.tether(name.split()[-1], spark={"conf": conf}, **CLUSTER)
            contenders[name] = functools.partial(timed, client.run, SHUFFLE)
        title = "A Spark shuffle of 512 MiB, encrypted against in the clear"
        yield against(title, rounds(10, contenders), *confs)
