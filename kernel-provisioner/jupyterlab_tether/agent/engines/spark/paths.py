"""Makes relative paths start in the kernel's folder, where the driver works in another."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import re
from typing import Any, Callable

PARAMETERS = ("path", "paths", "dirName")
OPTIONS = ("path", "checkpointlocation")
SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:")
# These are the places where SQL takes a path.
IN_SQL = re.compile(
    r"(?i)\b(?:(?:parquet|csv|json|orc|text|avro|xml|delta|binaryFile)\s*\.\s*`"
    r"|(?:location|inpath|directory)\s+['\"]|[(,]\s*['\"]?path['\"]?\s*=?\s*['\"](?=[^'\",)]))"
    r"(?![/$]|[a-z][\w+.-]*:)([^`'\"]+)"
)


def _anchored(folder: str, value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(_anchored(folder, each) for each in value)
    is_path = isinstance(value, str) and value and not SCHEME.match(value)
    return os.path.join(folder, value) if is_path else value


def _change_arguments(owner: Any, method: str, change: Callable[[dict[str, Any]], None]) -> None:
    original = getattr(owner, method)
    signature = inspect.signature(original)

    @functools.wraps(original)
    def call(*arguments: Any, **options: Any) -> Any:
        bound = signature.bind(*arguments, **options)
        change(bound.arguments)
        return original(*bound.args, **bound.kwargs)

    setattr(owner, method, call)


def anchor_paths(folder: str, drivers: str) -> None:
    """Has pyspark's methods give the driver, whose folder is `drivers`, absolute paths."""
    import pyspark.sql.streaming
    from pyspark import sql

    def change(given: dict[str, Any]) -> None:
        for name in given.keys() & set(PARAMETERS):
            given[name] = _anchored(folder, given[name])
        if str(given.get("key")).lower() in OPTIONS:
            given["value"] = _anchored(folder, given["value"])
        for key in [key for key in given.get("options") or {} if key.lower() in OPTIONS]:
            given["options"][key] = _anchored(folder, given["options"][key])

    def change_list(given: dict[str, Any]) -> None:
        # A comma parts paths here, but not inside a glob's braces.
        for name in given.keys() & {"name", "path"}:
            parts = re.split(r",(?![^{]*})", given[name])
            given[name] = ",".join(_anchored(folder, parts))

    def check_sql(given: dict[str, Any]) -> None:
        if match := IN_SQL.search(given["sqlQuery"]):
            raise ValueError(
                f'In SQL, this shared job would look for "{match[1]}" in {drivers}. '
                f"Write it as {os.path.join(folder, match[1])}."
            )

    def change_methods(*owners: Any) -> None:
        for owner in owners:
            for name, method in inspect.getmembers(owner, inspect.isfunction):
                taken = inspect.signature(method).parameters.keys()
                if name in ("textFile", "wholeTextFiles", "binaryFiles", "pickleFile"):
                    _change_arguments(owner, name, change_list)
                elif name[0] != "_" and (taken & {*PARAMETERS, "options"} or name == "option"):
                    _change_arguments(owner, name, change)

    streaming = pyspark.sql.streaming
    change_methods(sql.DataFrameReader, sql.DataFrameWriter, sql.DataFrameWriterV2, sql.Catalog)
    change_methods(streaming.DataStreamReader, streaming.DataStreamWriter)
    change_methods(pyspark.SparkContext, pyspark.RDD)
    _change_arguments(sql.SparkSession, "sql", check_sql)
    # Models need NumPy, which may be missing.
    with contextlib.suppress(ImportError):
        from pyspark.ml.util import JavaMLReader, JavaMLWriter, MLWriter

        change_methods(JavaMLReader, JavaMLWriter, MLWriter)
