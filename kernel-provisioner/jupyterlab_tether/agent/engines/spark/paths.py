"""Makes relative paths start in the kernel's folder, where the driver works in another."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import re
import weakref
from typing import Any, Callable

PARAMETERS = ("path", "paths", "dirName")
OPTIONS = ("path", "basepath", "checkpointlocation", "spark.sql.streaming.checkpointlocation")
SCHEME = re.compile(r"[a-zA-Z][\w+.-]*:")
# These formats take the name of a table or an index where others take a path.
NOT_FILES = re.compile(r"(?i)iceberg|bigquery|elasticsearch|opensearch|^es$|cassandra|snowflake")
COMMENT_OR_QUOTED = re.compile(r"""--[^\n]*|/\*.*?\*/|(['"`])((?:\\.|(?!\1).)*)\1""", re.DOTALL)
BEFORE_PATH = re.compile(
    r"(?i)\b(?:(?:from|join|into|table|update|using)\s+"
    r"(?:parquet|csv|json|orc|text|avro|xml|delta|binaryFile)\s*\."
    r"|location|inpath|directory|options\s*\((?:[^()]*,)?\s*path\s*=?)\s*$"
)
LONGEST_CLAUSE = 500


def relative_path_in(query: str) -> str | None:
    """Returns the first relative path that a statement of SQL names, if any."""
    before, end = "", 0
    for found in COMMENT_OR_QUOTED.finditer(query):
        before, end = (before + query[end : found.start()])[-LONGEST_CLAUSE:], found.end()
        text = found[2]
        if text and BEFORE_PATH.search(before) and text[0] not in "/${" and not SCHEME.match(text):
            return text
        # An option's name may be quoted too.
        before += " " if text is None else "path" if text.lower() == "path" else "x"
    return None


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
    import pyspark.sql.conf
    import pyspark.sql.streaming
    from pyspark import sql

    formats: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()

    def note_format(given: dict[str, Any]) -> None:
        formats[given["self"]] = given["source"]

    def change(given: dict[str, Any]) -> None:
        if NOT_FILES.search(given.get("format") or formats.get(given["self"], "")):
            return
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
        if path := relative_path_in(given["sqlQuery"]):
            raise ValueError(
                f'In SQL, this shared job would look for "{path}" in {drivers}. '
                f"Write it as {os.path.join(folder, path)}."
            )

    def change_methods(*owners: Any) -> None:
        for owner in owners:
            for name, method in inspect.getmembers(owner, inspect.isfunction):
                taken = inspect.signature(method).parameters.keys()
                if name in ("textFile", "wholeTextFiles", "binaryFiles", "pickleFile"):
                    _change_arguments(owner, name, change_list)
                elif name == "format":
                    _change_arguments(owner, name, note_format)
                elif "self" not in taken:
                    continue
                elif name[0] != "_" and (taken & {*PARAMETERS, "options"} or name == "option"):
                    _change_arguments(owner, name, change)

    streaming = pyspark.sql.streaming
    change_methods(sql.DataFrameReader, sql.DataFrameWriter, sql.DataFrameWriterV2, sql.Catalog)
    change_methods(streaming.DataStreamReader, streaming.DataStreamWriter)
    change_methods(pyspark.SparkContext, pyspark.RDD)
    _change_arguments(sql.conf.RuntimeConfig, "set", change)
    _change_arguments(sql.SparkSession, "sql", check_sql)
    # Models need NumPy, which may be missing.
    with contextlib.suppress(ImportError):
        from pyspark.ml.util import JavaMLReader, JavaMLWriter, MLWriter

        change_methods(JavaMLReader, JavaMLWriter, MLWriter)
