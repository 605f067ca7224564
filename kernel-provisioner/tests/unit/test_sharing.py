"""How the kernel's output, logs and pages share the link."""

import asyncio
import heapq
from unittest.mock import Mock

import pytest
from jupyterlab_tether.agent.daemon.iopub_feed import IopubFeed
from jupyterlab_tether.agent.daemon.logs import BURST_WRITES, Logs
from jupyterlab_tether.agent.transport import zmtp
from jupyterlab_tether.agent.transport.congestion import CongestionWindow
from jupyterlab_tether.agent.transport.frames import ACK, DATA, Frame
from jupyterlab_tether.agent.transport.session import Session


def new_session(folder):
    session = Session("s", str(folder), Mock(), Mock())
    session.on_output = Mock()
    return session


def drain(session):
    return [frame for batch in iter(session.next_batch, []) for frame in batch]


def data_in(frames, stream):
    return b"".join(f.payload for f in frames if (f.type, f.stream) == (DATA, stream.number))


@pytest.mark.parametrize(("rate", "delay"), [(6e6, 0.0002), (6e6, 0.05), (50e6, 0.02)])
def test_the_congestion_window_fills_a_link_and_keeps_its_queue_short(rate, delay):
    congestion, acks, waits = CongestionWindow(), [], []
    now = free_at = number = late_bytes = 0
    while now < 6:
        while size := min(congestion.room, 65536):
            congestion.record_sent(number := number + 1, size, now)
            free_at = max(free_at, now) + size / rate
            heapq.heappush(acks, (free_at + delay, number))
            if now > 3:
                waits.append(free_at - now)
                late_bytes += size
        now, acknowledged = heapq.heappop(acks)
        congestion.acknowledge(acknowledged, now)
    assert late_bytes / 3 > 0.8 * rate
    assert max(waits) < max(0.006, delay)


def test_a_page_waits_for_the_congestion_window_and_the_kernel_does_not(tmp_path):
    session = new_session(tmp_path)
    page, kernel = session.open("web"), session.open("kernel")
    page.is_background = True
    page.write(bytes(2**20))
    kernel.write(bytes(2**20))
    frames = drain(session)
    assert [len(data_in(frames, each)) for each in (page, kernel)] == [
        CongestionWindow().room,
        2**20,
    ]
    session.receive(Frame(ACK, 0, frames[-1].number, b""))
    assert data_in(drain(session), page)


def test_a_steady_log_is_gathered_and_goes_with_the_next_message(tmp_path):
    async def scenario():
        session = new_session(tmp_path)
        logs = Logs(session)
        for n in range(100):
            logs.write("worker-1", b"%d\n" % n)
        assert session.on_output.call_count <= 1 + BURST_WRITES
        session.send({"type": "leaving"})
        assert drain(session)[-1].payload == b"".join(b"%d\n" % n for n in range(100))

    asyncio.run(scenario())


def test_a_large_output_passes_as_it_comes_and_nothing_is_put_inside_it(tmp_path):
    async def scenario():
        session = new_session(tmp_path)
        feed = IopubFeed(session.open("iopub"), Mock())
        large, own = (zmtp.compose("", "stream", {}, {"text": "x" * n}) for n in (2**20, 1))
        feed.take(large[: 2**19], True, False)
        feed.inject([own])
        assert data_in(drain(session), feed.stream) == large[: 2**19]
        feed.take(large[2**19 :], False, True)
        feed.take(large, True, True)
        assert data_in(drain(session), feed.stream) == large[2**19 :] + own + large

    asyncio.run(scenario())
