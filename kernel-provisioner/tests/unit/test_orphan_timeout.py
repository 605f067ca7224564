import asyncio
import os
import socket

import pytest
from jupyterlab_tether.agent.common.program import Failure
from jupyterlab_tether.agent.daemon.orphan_timeout import AgentStatus, OrphanTimeout

LOST = AgentStatus(
    is_linked=False, was_linked=True, is_busy=False, lifeline=None, last_error="refused"
)


def ending(status, timeout=3600, walltime=None, most=5000):
    """The second at which the job ends, and its cause."""

    async def live():
        orphan_timeout = OrphanTimeout({"detachedTimeout": timeout, "walltime": walltime})
        for second in range(1, most):
            try:
                await orphan_timeout.tick(status(second))
            except Failure as failure:
                return second, str(failure).split()[1]

    return asyncio.run(live())


@pytest.mark.parametrize(
    ("status", "options", "expected"),
    [
        (lambda _: LOST, {}, (3600, "[released]")),
        (lambda second: LOST._replace(is_busy=second <= 1000), {}, (4600, "[released]")),
        (lambda second: LOST._replace(is_linked=second == 3000), {}, None),
        (lambda _: LOST._replace(is_busy=True), {"walltime": 900}, (900, "[time-limit]")),
        (lambda _: LOST._replace(hold={"seconds": 4000}), {}, (4000, "[released]")),
        (lambda _: LOST._replace(hold={"pid": os.getpid()}), {"timeout": 60}, None),
        (lambda _: LOST._replace(hold={"pid": 2**30}), {"timeout": 60}, (60, "[released]")),
        (lambda _: LOST._replace(was_linked=False), {}, (180, "[network]")),
        (lambda _: LOST._replace(was_linked=False), {"timeout": 2}, (30, "[network]")),
    ],
)
def test_when_an_agent_with_no_service_gives_up(status, options, expected):
    assert ending(status, **options) == expected


def test_a_worker_stays_for_as_long_as_its_engine_answers():
    engine = socket.create_server(("127.0.0.1", 0))
    worker = LOST._replace(lifeline=f"tls://127.0.0.1:{engine.getsockname()[1]}")

    def status(second):
        if second == 200:
            engine.close()
        return worker

    assert ending(status, timeout=60) == (210, "[released]")
