"""Every use of the private names of pyspark and py4j. tests/unit/test_internals.py checks them.

pyspark is imported inside the functions, since it can be found only once Spark has been located.
"""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from collections.abc import Iterable
from typing import Any, Callable


def _context_class() -> Any:
    from pyspark import SparkContext

    return SparkContext


def _session_class() -> Any:
    from pyspark.sql import SparkSession

    return SparkSession


def as_dict(pairs: Iterable[Any]) -> dict[str, str]:
    """Turns Scala's pairs of keys and values into a dict."""
    return {pair._1(): pair._2() for pair in pairs}


def connect_to_jvm() -> None:
    """Connects to the JVM that the PYSPARK_GATEWAY_* variables name, without making a context."""
    _context_class()._ensure_initialized()


def gateway() -> Any:
    """Returns py4j's gateway to the JVM, or None."""
    return _context_class()._gateway


def jvm() -> Any:
    """Returns py4j's view of the JVM's packages, or None."""
    return _context_class()._jvm


def reference_to(java_object: Any) -> str:
    """Returns the id by which another process can reach an object, while this one holds it."""
    return str(java_object._target_id)


def map_at(reference: str) -> Any:
    """Returns the JVM's map with this id. py4j must not free it, since it is another process's."""
    from py4j.java_collections import JavaMap

    client = gateway()._gateway_client
    client.gateway_property.enable_memory_management = False
    try:
        return JavaMap(reference, client)
    finally:
        client.gateway_property.enable_memory_management = True


def on_each_connection(prepare: Callable[[], None]) -> None:
    """Calls `prepare` on each thread that newly connects, since it gets a thread in the JVM."""
    from py4j.clientserver import JavaClient

    create = JavaClient._create_new_connection

    def create_prepared(client: Any) -> Any:
        connection = create(client)
        prepare()
        # A call leaves the connection among the idle ones, and this takes it out again.
        client._get_connection()
        return connection

    JavaClient._create_new_connection = create_prepared


def close_only_own_connections() -> None:
    """Keeps py4j from having the JVM close every connection at an interrupt.

    Other kernels would send their running calls again, and so write twice.
    """
    from py4j.clientserver import ClientServerConnection
    from py4j.java_gateway import GatewayConnection

    for kind in (ClientServerConnection, GatewayConnection):
        kind.shutdown_socket = lambda connection, *_: connection.close()


def _refuse_call(*_: object, **__: object) -> None:
    raise RuntimeError("Spark has been started anew since this was made. Run its cell again.")


def disconnect_from_jvm() -> None:
    """Makes pyspark forget its JVM, and makes every object that belongs to that JVM fail."""
    from py4j.java_gateway import JavaObject
    from pyspark.sql.udf import UserDefinedFunction

    context_class, session_class, connected = _context_class(), _session_class(), gateway()
    if not connected:
        return
    if context := active_context():
        detach(context)
        context.stop()
    session_class._instantiatedSession = session_class._activeSession = None
    context_class._gateway = context_class._jvm = None
    for each in gc.get_objects():
        if issubclass(type(each), JavaObject):
            # In the next JVM, the same id would name some other object.
            each._target_id = "gone"
        elif issubclass(type(each), UserDefinedFunction):
            each._judf_placeholder = None
    client = connected._gateway_client
    client.is_connected, client.send_command = False, _refuse_call
    with contextlib.suppress(Exception):
        client.close()


def active_context() -> Any:
    """Returns this process's running SparkContext, or None."""
    return _context_class()._active_spark_context


def context_lock() -> Any:
    """Returns the lock under which pyspark makes a SparkContext."""
    return _context_class()._lock


def java_context(context: Any) -> Any:
    """Returns the JavaSparkContext behind a context, or None if that is stopped or half made."""
    return getattr(context, "_jsc", None)


def detach(context: Any) -> None:
    """Parts a context from the JVM's, so that stopping it leaves the application running."""
    context._jsc = None


def reuse_scala_context(scala_context: Callable[[], Any]) -> None:
    """Makes each new SparkContext wrap the one that the JVM has, and not start another."""
    _context_class()._initialize_context = lambda _, __: jvm().JavaSparkContext(scala_context())


def conf_of(context: Any) -> Any:
    """Returns a context's own SparkConf, of which `getConf` gives only a copy."""
    return context._conf


def replace_conf(context: Any, java_conf: Any) -> None:
    """Makes a context read its settings from this SparkConf of the JVM's."""
    from pyspark import SparkConf

    context._conf = SparkConf(_jconf=java_conf)


def init_conf_without_jvm(original: Any, conf: Any, *arguments: Any, **options: Any) -> None:
    """Replaces `SparkConf.__init__`, so that a new conf holds only what the notebook sets."""
    if options.get("_jvm") or options.get("_jconf") or len(arguments) > 1:
        original(conf, *arguments, **options)
    else:
        conf._jconf, conf._conf = None, {}


def java_session(session: Any) -> Any:
    """Returns the JVM's SparkSession behind a session."""
    return session._jsparkSession


def new_java_session(scala_context: Any) -> Any:
    """Returns a new SparkSession of the JVM's, which shares no cache and no view with any other."""
    session_class = _session_class()
    # Since Spark 4, the class of that name is abstract.
    if hasattr(session_class, "_get_j_spark_session_class"):
        return session_class._get_j_spark_session_class(jvm())(scala_context, {})
    return jvm().SparkSession(scala_context, {})


def context_of(session: Any) -> Any:
    """Returns a session's SparkContext, even if that is stopped."""
    return session._sc


def is_stopped(session: Any) -> bool:
    """Returns whether a session's context has been stopped."""
    return java_context(context_of(session)) is None


def default_session() -> Any:
    """Returns the session that `getOrCreate` would reuse, or None."""
    return _session_class()._instantiatedSession


def builder_options(builder: Any) -> dict[str, Any]:
    """Returns the settings that a session's builder has been given."""
    options: dict[str, Any] = builder._options
    return options


def set_builder_options(builder: Any, options: dict[str, Any]) -> None:
    """Replaces the settings of a session's builder."""
    builder._options = options


def wrap_commands(wrap: Callable[[object], object]) -> None:
    """Passes each function that is sent to a Python worker through `wrap`, before it is pickled."""
    import pyspark.sql.udf

    rdd: Any = sys.modules[pyspark.RDD.__module__]
    pack = rdd._prepare_for_python_RDD

    def pack_wrapped(context: Any, command: object) -> Any:
        return pack(context, wrap(command))

    for user in (rdd, sys.modules["pyspark.sql.udf"]):
        if hasattr(user, pack.__name__):
            setattr(user, pack.__name__, pack_wrapped)


def anchor_spark_files(folder: str) -> None:
    """Makes `SparkFiles` start from `folder` on a worker, whatever its working directory."""
    from pyspark import SparkFiles

    files: Any = SparkFiles
    files._root_directory = os.path.join(folder, files._root_directory)
