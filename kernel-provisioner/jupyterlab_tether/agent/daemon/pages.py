"""Relays connections to the engine's web pages, which are served on a private unix socket."""

from __future__ import annotations

import asyncio
import contextlib

from ..common.program import PAGES_SOCKET
from ..process.child import chunks
from ..transport.session import Stream

BACKLOG_BYTES = 2**20


async def relay(home: str, stream: Stream) -> None:
    """Copies bytes both ways between a link stream and the pages' socket, until either closes."""
    stream.is_background = True

    async def feed(writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await stream.read():
                writer.write(data)
                await writer.drain()

    with contextlib.suppress(OSError), contextlib.closing(stream):
        reader, writer = await asyncio.open_unix_connection(f"{home}/{PAGES_SOCKET}")
        with contextlib.closing(writer):
            feeding = asyncio.ensure_future(feed(writer))
            try:
                async for chunk in chunks(reader):
                    stream.write(chunk)
                    # Unlike the kernel's output, a page can wait for the link.
                    while stream.spool.size > BACKLOG_BYTES and not stream.closing:
                        await asyncio.sleep(0.02)
            finally:
                feeding.cancel()
