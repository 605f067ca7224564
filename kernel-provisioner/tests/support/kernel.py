"""A kernel's websocket."""

import ast
import contextlib
import json
import select
import threading
import time
import uuid

import websocket
from jupyter_server.services.kernels.connection.base import (
    deserialize_binary_message,
    serialize_binary_message,
)

from .user import until


def _show_life(socket):
    """The server drops a socket that answers no ping, and a test may not be reading."""
    with contextlib.suppress(OSError, websocket.WebSocketException):
        while True:
            time.sleep(10)
            socket.pong()


class Kernel:
    def __init__(self, server, kernel_id, session=None):
        self.server = server
        self.id = kernel_id
        self.session = session or uuid.uuid4().hex
        self.unread = []
        self.socket = websocket.create_connection(
            f"ws://{server.address}/api/kernels/{kernel_id}/channels?session_id={self.session}",
            header={"Authorization": f"token {server.token}"},
            timeout=300,
            skip_utf8_validation=True,
            http_no_proxy=["*"],
        )

        threading.Thread(target=_show_life, args=[self.socket], daemon=True).start()

    def view(self):
        return self.server.user.kernel(self.id)

    def when(self, holds):
        return self.server.user.kernel_when(self.id, holds)

    def send(self, kind, content, channel="shell", buffers=(), **metadata):
        header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": self.session}
        header.update(version="5.3", username="", date="2026-01-01T00:00:00Z")
        message = {"header": header, "parent_header": {}, "metadata": metadata, "content": content}
        message["channel"] = channel
        if buffers:
            self.socket.send_binary(serialize_binary_message({**message, "buffers": buffers}))
        else:
            self.socket.send(json.dumps(message))
        return header["msg_id"]

    def expect(self, kind, parent=None, holds=lambda content: True):
        """The first message of this kind, which may have come already."""
        position = 0
        while True:
            if position == len(self.unread):
                data = self.socket.recv()
                parse = json.loads if isinstance(data, str) else deserialize_binary_message
                self.unread.append(parse(data))
            message = self.unread[position]
            if (
                message["header"]["msg_type"] == kind
                and parent in (None, message["parent_header"].get("msg_id"))
                and holds(message["content"])
            ):
                return self.unread.pop(position)
            position += 1

    def keep_alive(self, seconds):
        """Answers the server's pings for a while, as a browser does, and expects no message."""
        if select.select([self.socket.sock], [], [], seconds)[0]:
            kind, _ = self.socket.recv_data(control_frame=True)
            assert kind == websocket.ABNF.OPCODE_PING

    def ask(self, kind, content, channel="shell"):
        return self.expect(f"{kind}_reply", self.send(f"{kind}_request", content, channel))[
            "content"
        ]

    def begin(self, code, cell=None, **options):
        request = {"code": code, "silent": False, "allow_stdin": True, "stop_on_error": False}
        metadata = {"cellId": cell, "deletedCells": []} if cell else {}
        return self.send("execute_request", {**request, **options}, **metadata)

    def finish(self, request):
        """Gives the reply's content, and what the cell printed since it was last cleared."""
        reply = self.expect("execute_reply", request)["content"]
        self.expect("status", request, lambda content: content["execution_state"] == "idle")
        return reply, "".join(content["text"] for content in self.outputs(request, "stream"))

    def run(self, code):
        reply, printed = self.finish(self.begin(code))
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", []))
        return printed

    def value(self, expression):
        reply, _ = self.finish(self.begin("", user_expressions={"value": f"repr({expression})"}))
        outcome = reply["user_expressions"]["value"]
        assert outcome["status"] == "ok", "\n".join(outcome["traceback"])
        return ast.literal_eval(ast.literal_eval(outcome["data"]["text/plain"]))

    def interrupt(self):
        self.server.call("POST", f"/api/kernels/{self.id}/interrupt", {})

    def restart(self):
        self.server.call("POST", f"/api/kernels/{self.id}/restart", {})
        self.reconnect()

    def reconnect(self):
        """JupyterLab does so after a restart."""
        self.socket.shutdown()
        self.__init__(self.server, self.id)

    def resume(self, keeps_messages=False):
        """An open page keeps its session's id when the server comes back."""
        unread = self.unread if keeps_messages else []
        until(lambda: self.id in self.server.kernel_ids())
        self.socket.shutdown()
        self.__init__(self.server, self.id, self.session)
        self.unread = unread

    def outputs(self, request, kind):
        own = [m for m in self.unread if m["parent_header"].get("msg_id") == request]
        kinds = [m["header"]["msg_type"] for m in own]
        own = (
            own[len(own) - kinds[::-1].index("clear_output") :] if "clear_output" in kinds else own
        )
        return [m["content"] for m in own if m["header"]["msg_type"] == kind]

    def await_output(self, request):
        """Unlike `expect`, it leaves the message for `finish`."""
        self.unread.insert(0, self.expect("stream", request))

    def shut_down(self):
        self.socket.shutdown()
        self.server.request("DELETE", f"/api/kernels/{self.id}")
        return self.server.user.ended(self.id)
