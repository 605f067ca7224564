"""A web app with a websocket, for a job to run. Its argument is the address to bind."""

import asyncio
import socket
import sys

from tornado import httpserver, netutil, web, websocket

PAGE = """<title>Echo</title><p>waiting</p><script>
const socket = new WebSocket(location.href.replace(/^http/, "ws") + "echo");
socket.onopen = () => socket.send("hello");
socket.onmessage = ({ data }) => (document.querySelector("p").textContent = data);
</script>"""


class Page(web.RequestHandler):
    def get(self):
        self.finish(PAGE)

    def put(self):
        self.finish({"body": self.request.body.decode(), "headers": dict(self.request.headers)})


class Echo(websocket.WebSocketHandler):
    def on_message(self, message):
        self.write_message(f"{message} from {socket.gethostname()}")


async def serve():
    [listener] = netutil.bind_sockets(0, sys.argv[1])
    httpserver.HTTPServer(web.Application([("/", Page), ("/echo", Echo)])).add_socket(listener)
    print(listener.getsockname()[1], flush=True)
    await asyncio.Event().wait()


asyncio.run(serve())
