"""The agent's websocket. The suites with a cluster run it against the service's."""

import asyncio
import random
from unittest.mock import Mock, call

import pytest
from jupyterlab_tether.agent.transport.websocket import FrameDecoder, WebSocket, wrap
from tornado import netutil, web
from tornado.httpserver import HTTPServer
from tornado.websocket import WebSocketHandler

PAYLOADS = [random.Random(size).randbytes(size) for size in (0, 1, 125, 126, 65535, 65536)]


def from_server(payload):
    """A server's frame is a client's with no mask."""
    frame = wrap(payload)
    return bytes([frame[0], frame[1] & 127]) + frame[2 : len(frame) - len(payload) - 4] + payload


def test_payloads_come_out_however_the_bytes_are_chunked():
    dice, data = random.Random(1), b"".join(map(from_server, PAYLOADS))
    near_headers = [*range(300), *range(65780, 65830)]
    for _ in range(200):
        cuts, decoder = sorted(dice.sample(near_headers, 100)), FrameDecoder()
        pieces = [decoder.feed(data[a:b]) for a, b in zip([0, *cuts], [*cuts, None])]
        assert b"".join(pieces) == b"".join(PAYLOADS)


@pytest.mark.parametrize("frame", [b"\x88\x00", b"\x81\x01x", wrap(b"masked")])
def test_a_frame_of_another_kind_ends_the_connection_after_what_came_before_it(frame):
    async def scenario():
        websocket = WebSocket()
        websocket.connection_made(Mock())
        websocket.data_received(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        websocket.on_data = Mock()
        websocket.data_received(from_server(b"go away") + frame + from_server(b"too late"))
        assert websocket.on_data.mock_calls == [call(b"go away")]
        assert isinstance(websocket.closed.result(), ConnectionError)

    asyncio.run(scenario())


def test_an_independent_server_echoes_each_length():
    class Echo(WebSocketHandler):
        def on_message(self, message):
            self.write_message(message, binary=True)

    async def scenario():
        [listener] = netutil.bind_sockets(0, "127.0.0.1")
        HTTPServer(web.Application([("/", Echo)])).add_socket(listener)
        connect = asyncio.get_running_loop().create_connection
        _, websocket = await connect(WebSocket, *listener.getsockname())
        await websocket._upgraded
        echoes = asyncio.StreamReader()
        websocket.on_data = echoes.feed_data
        for payload in PAYLOADS:
            websocket.write(payload)
            assert await echoes.readexactly(len(payload)) == payload

    asyncio.run(scenario())
