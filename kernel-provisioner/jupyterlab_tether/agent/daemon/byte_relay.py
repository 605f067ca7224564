"""Relays a link stream to a web server, or to a kernel's control or heartbeat socket."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable

from ..process.child import chunks
from ..transport.session import Stream

BACKLOG_BYTES = 2**20


async def relay(
    connecting: Awaitable[tuple[asyncio.StreamReader, asyncio.StreamWriter]], stream: Stream
) -> None:
    """Copies bytes both ways between a link stream and a socket, until either closes."""

    async def feed(writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await stream.read():
                writer.write(data)
                await writer.drain()

    with contextlib.suppress(OSError), contextlib.closing(stream):
        reader, writer = await connecting
        with contextlib.closing(writer):
            feeding = asyncio.ensure_future(feed(writer))
            try:
                async for chunk in chunks(reader):
                    stream.write(chunk)
                    # Unlike the kernel's output, this can wait for the link.
                    while stream.spool.size > BACKLOG_BYTES and not stream.closing:
                        await asyncio.sleep(0.02)
            finally:
                feeding.cancel()
