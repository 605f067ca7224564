"""The shim's calls to the service, against a stand-in on a unix socket."""

import asyncio
import json
import re

import pytest
from jupyterlab_tether import client, hold
from jupyterlab_tether.node import TetherError


@pytest.fixture
def run_against(tmp_path, monkeypatch):
    """`answer` gets each request's first line. It returns the response, or None to stay silent."""
    path = str(tmp_path / "api")
    monkeypatch.setattr(client, "_ensure_service", lambda: path)
    monkeypatch.setattr(client, "PROBE_AFTER_SECONDS", 0.05)
    monkeypatch.setattr(client, "PROBE_SECONDS", 0.5)
    monkeypatch.setattr(hold, "RETRY_SECONDS", 0.01)

    def run(answer, scenario):
        hang_ups = asyncio.Queue()

        async def serve(reader, writer):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            # The body is sent apart from the head, and an earlier hang-up would fail that.
            await reader.readexactly(int(re.search(r"Content-Length: (\d+)", head)[1]))
            line = head.partition(" HTTP")[0]
            if (reply := await answer(line)) is None:
                await reader.read()
                hang_ups.put_nowait(line)
            else:
                writer.write(reply)
            writer.close()

        async def main():
            async with await asyncio.start_unix_server(serve, path):
                await asyncio.wait_for(scenario(client.Service(), hang_ups), 20)

        asyncio.run(main())

    return run


def response(status, value):
    body = json.dumps(value).encode()
    head = b"HTTP/1.1 %d X\r\nTransfer-Encoding: chunked\r\n\r\n" % status
    return head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


def test_a_call_may_take_long_while_the_service_answers_probes(run_against):
    async def answer(line):
        await asyncio.sleep(1 if line == "POST /watch" else 0)
        return response(200, "é" * 100_000)

    async def scenario(service, _):
        assert await service.call("POST", "/watch", {}) == "é" * 100_000

    run_against(answer, scenario)


@pytest.mark.parametrize(
    ("reply", "words"),
    [(response(404, {"message": "No such"}), "No such")]
    + [(response(200, "whole")[:size], "it hung up") for size in (0, 20, -10)],
)
def test_an_error_or_a_cut_answer_is_raised(run_against, reply, words):
    async def scenario(service, _):
        with pytest.raises(TetherError, match=words):
            await service.call("GET", "/kernels")

    run_against(lambda _: asyncio.sleep(0, reply), scenario)


def test_a_request_to_a_frozen_service_is_withdrawn(run_against):
    async def scenario(service, hang_ups):
        with pytest.raises(client.ServiceFrozenError):
            await service.call("PUT", "/kernels/a", {})
        assert {await hang_ups.get(), await hang_ups.get()} == {"PUT /kernels/a", "GET /"}

    run_against(lambda _: asyncio.sleep(0), scenario)


@pytest.mark.parametrize("last", [None, response(404, {})])
def test_a_hold_is_renewed_until_it_is_released_or_the_kernel_has_ended(run_against, last):
    replies = [b"", response(500, {}), last]

    async def answer(_):
        replies.append(b"")
        return replies.pop(0)

    async def scenario(service, hang_ups):
        held = hold.Hold(service, "a", {})
        while last in replies:
            await asyncio.sleep(0.01)
        replies[:] = ["unused"]
        await asyncio.sleep(0.3)
        assert replies == ["unused"]
        held.release()
        assert last or await hang_ups.get() == "POST /kernels/a/hold"

    run_against(answer, scenario)
