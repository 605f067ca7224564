"""The floor's half on a node. `relay.py ADDRESS PORT` copies bytes between TLS and a kernel.

A connection's first byte names the kernel's socket. relay.mjs is the other half.
"""

import asyncio
import os
import ssl
import sys


class End(asyncio.Protocol):
    def __init__(self, other=None):
        self.other, self.early = other, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if self.other:
            self.other.transport.write(data)
            return
        if not self.early:
            self.dialling = asyncio.ensure_future(self.dial(f"floor/far-{data[0]}"))
        self.early += data

    def connection_lost(self, _):
        if self.other:
            self.other.transport.close()

    async def dial(self, path):
        while not os.path.exists(path):
            await asyncio.sleep(0.05)
        loop = asyncio.get_running_loop()
        transport, self.other = await loop.create_unix_connection(lambda: End(self), path)
        transport.write(self.early[1:])


async def serve(address, port):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("floor/certificate", "floor/key")
    await asyncio.get_running_loop().create_server(End, address, int(port), ssl=context)
    await asyncio.Event().wait()


asyncio.run(serve(*sys.argv[1:]))
