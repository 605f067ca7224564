"""Connects the kernel's Dask client, and each that the notebook makes, to the job's cluster."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import sys
from typing import Any

from ...common.attachment import Attachment
from ...common.program import Settings
from ...reloads import ReloadWatch, forget_modules, is_installed
from . import internals
from .config import configure

# isort: split
# Where they are missing, the import of `config` has said how to get them.
import dask
import distributed

LINK = "distributed.dashboard.link"


def _explain_sizes(client: Any, unused: Settings) -> str:
    has = ""
    if not client.asynchronous:
        count, threads, memory = client.run_on_scheduler(internals.cluster_size)
        has = f" (workers: {count}, threads: {threads}, memory: {dask.utils.format_bytes(memory)})"
    given = ", ".join(f"{name}={value!r}" for name, value in unused.items())
    return (
        f"Tether: this client uses the job's cluster{has}, and not {given}. To change that, scale "
        'it in the Tether panel, set "workers" in the profile, or use Client(LocalCluster(...)).'
    )


def _connect_clients(address: str, security: Any) -> None:
    """Makes `Client()` use the job's cluster, where it would otherwise start a local one."""
    initialize = distributed.Client.__init__
    signature = inspect.signature(initialize)

    @functools.wraps(initialize)
    def connect(client: Any, *arguments: Any, **options: Any) -> None:
        given = signature.bind(client, *arguments, **options).arguments
        unused = given.pop("kwargs", {})
        named = given.get("address") or dask.config.get("scheduler-address", None)
        if given.get("scheduler_file") or named not in (None, address):
            initialize(client, *arguments, **options)
            return
        initialize(**{**given, "address": address, "security": security})
        if unused:
            print(_explain_sizes(client, unused))

    distributed.Client.__init__ = connect


def _link_dashboard(address: str, link: str) -> None:
    """Gives the job's clients the dashboard's link. Dask's own setting would affect all clients."""

    def with_link(show: Any) -> Any:
        @functools.wraps(show)
        def show_with_link(client: Any) -> Any:
            is_jobs = getattr(client.scheduler, "address", None) == address
            with dask.config.set({LINK: link} if is_jobs else {}):
                return show(client)

        return show_with_link

    client_class = distributed.Client
    client_class.dashboard_link = property(with_link(client_class.dashboard_link.fget))
    internals.wrap_html_repr(client_class, with_link)


def _is_users(value: object) -> bool:
    """Whether it is a function, a class or an instance from a cell or the user's own module."""
    owner = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    name = str(getattr(owner, "__module__", ""))
    file = getattr(sys.modules.get(name), "__file__", None)
    return name == "__main__" or bool(file and not is_installed(file))


def _follow_reloads(address: str) -> None:
    folder = os.getcwd()
    count = 0
    count_in_keys = internals.token_patcher(
        lambda value, token: (token, count) if _is_users(value) else token
    )

    def reloaded(names: list[str]) -> None:
        nonlocal count
        count += 1
        # A task's key comes from its function's name, so an old result would pass for a new one.
        count_in_keys()
        # The notebook may have closed its own client.
        with distributed.Client(address, set_as_default=False) as client:
            client.run_on_scheduler(forget_modules, names, folder)
            client.run(forget_modules, names, folder)

    ReloadWatch(reloaded)


def attach(settings: Settings) -> Attachment:
    """Returns the variable `client` for the kernel. This is the role `dask-client`."""
    address = settings["scheduler"]
    link = settings["config"].pop(LINK)
    security = configure(settings)
    # A script that the notebook runs finds the cluster by these.
    os.environ.update(
        DASK_SCHEDULER_ADDRESS=address,
        DASK_DISTRIBUTED__COMM__TLS__CA_FILE=security.tls_ca_file,
        DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT=security.tls_client_cert,
        DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY=security.tls_client_key,
    )
    _connect_clients(address, security)
    _link_dashboard(address, link)
    _follow_reloads(address)
    client = distributed.Client()
    # An older Dask leaves its own thread's loop as this thread's, and the kernel cannot run that.
    asyncio.set_event_loop(asyncio.new_event_loop())
    return Attachment({"client": client})
