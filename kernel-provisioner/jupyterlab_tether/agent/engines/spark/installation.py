"""Finds Spark and Java on this node."""

from __future__ import annotations

import glob
import importlib.util
import os
import shutil
import socket
import sys

from ...common.program import Failure


def use_spark() -> None:
    """Makes pyspark importable. On YARN, Spark brings its own Python files."""
    if brought := os.environ.get("TETHER_SPARK_PATH"):
        sys.path[:0] = filter(None, brought.split(":"))
    else:
        find_spark()


def find_spark() -> str:
    """Returns Spark's home and makes its pyspark importable, or raises a `Failure`.

    SPARK_HOME wins over an installed pyspark, and brings the Python files that match its jars.
    """
    host = socket.gethostname()
    home = os.environ.get("SPARK_HOME")
    if not home:
        spec = importlib.util.find_spec("pyspark")
        if not spec or not spec.origin:
            advice = f"Load a Spark module, or run: {sys.executable} -m pip install pyspark"
            raise Failure("missing-package", f"{host} has no SPARK_HOME and no pyspark. {advice}")
        home = os.environ["SPARK_HOME"] = os.path.dirname(spec.origin)
    elif os.path.exists(f"{home}/bin/spark-class"):
        libraries = glob.glob(f"{glob.escape(home)}/python/lib/*.zip")
        has_source = os.path.isdir(f"{home}/python/pyspark")
        sys.path[:0] = [f"{home}/python", *libraries] if has_source else libraries
    else:
        message = f"SPARK_HOME is {home}, but {host} has no Spark there. Correct it or unset it."
        raise Failure("env-not-found", message)

    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which(f"{java_home}/bin/java" if java_home else "java"):
        place = f"in JAVA_HOME ({java_home})" if java_home else "on its PATH"
        advice = "Install Java 17, or load it with environment.modules."
        raise Failure("java", f"Spark needs Java, and {host} has none {place}. {advice}")
    return home
