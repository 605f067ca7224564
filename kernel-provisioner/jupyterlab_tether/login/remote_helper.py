"""Runs commands and relays connections for the service, at the far end of one ssh connection.

docs/protocol.md describes the frames.
"""

import asyncio
import contextlib
import json
import os
import re
import select
import signal
import socket
import struct
import subprocess
import threading
from typing import Any, Callable, Dict, List, Optional, Tuple

OPEN, READY, DATA, ERRORS, TAKEN, END, CLOSE, BEAT = range(8)
HEADER = struct.Struct(">BII")
CHUNK = 65536
WINDOW = 64
SILENT_SECONDS = 60
DIAL_SECONDS = 10
MAX_CHANNELS = 4096
# ssh's variables mean nothing on a node. The others would hide Tether's jobs, or change them.
UNWANTED = re.compile(
    "(SSH|SQUEUE|SACCT|SINFO|SCANCEL|BSUB)_|SBATCH_(?!(ACCOUNT|PARTITION|QOS|RESERVATION|WCKEY)$)"
)

JsonObject = Dict[str, Any]
channels: Dict[int, "Channel"] = {}


def send(kind: int, number: int, payload: bytes = b"") -> None:
    """Writes one frame to the service, and exits if the service is gone."""
    frame = memoryview(HEADER.pack(kind, number, len(payload)) + payload)
    try:
        while frame:
            frame = frame[os.write(1, frame) :]
    except OSError:
        os._exit(0)


class Channel:
    """One task that shares the ssh connection with others, with its own flow control."""

    def __init__(self, number: int, request: JsonObject, work: Callable[..., Any]) -> None:
        self.number = number
        self.window = asyncio.Semaphore(WINDOW)
        self.incoming: "asyncio.Queue[bytes]" = asyncio.Queue()
        channels[number] = self
        self.task = asyncio.ensure_future(self._run(work, request))
        self.task.add_done_callback(lambda _: channels.pop(number))

    async def _run(self, work: Callable[..., Any], request: JsonObject) -> None:
        try:
            outcome = await work(self, **request)
        except (OSError, ValueError, asyncio.TimeoutError) as error:
            outcome = {"error": str(error) or "timed out"}
        self.send_json(CLOSE, outcome or {})

    def send_json(self, kind: int, value: object) -> None:
        """Sends a frame whose payload is JSON."""
        send(kind, self.number, json.dumps(value).encode())

    async def write(self, chunk: bytes, kind: int = DATA) -> None:
        """Sends bytes to the service, once the window has room."""
        await self.window.acquire()
        send(kind, self.number, chunk)

    async def copy_from(self, reader: Any, kind: int = DATA) -> None:
        """Sends the service everything that a reader gives."""
        while True:
            chunk = await reader.read(CHUNK)
            if not chunk:
                return
            await self.write(chunk, kind)

    async def copy_to(self, writer: Any) -> None:
        """Writes what the service sends to a writer, and acknowledges each frame."""
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while True:
                chunk = await self.incoming.get()
                if not chunk:
                    return
                writer.write(chunk)
                await writer.drain()
                send(TAKEN, self.number)


async def run(channel: Channel, command: List[str], env: Dict[str, str]) -> JsonObject:
    """Runs a command, relays its input and output, and returns its exit code."""
    process = await asyncio.create_subprocess_exec(
        *[os.fsdecode(word.encode()) for word in command],
        env=dict(os.environ, **env),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    feeding = asyncio.ensure_future(channel.copy_to(process.stdin))
    try:
        await asyncio.gather(
            channel.copy_from(process.stdout), channel.copy_from(process.stderr, ERRORS)
        )
        code = await process.wait()
        return {"code": code if code >= 0 else None}
    finally:
        feeding.cancel()
        if process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGTERM)


def read_from_offset(file: str, offset: int, most: int) -> Tuple[bytes, int]:
    """Returns a file's new bytes and the next offset. A file of over `most` bytes is emptied."""
    with open(os.path.expanduser(file), "r+b") as source:
        size = source.seek(0, os.SEEK_END)
        source.seek(0 if size < offset else max(offset, size - most))
        return source.read(most), source.truncate(0) if size > most else source.tell()


async def read(channel: Channel, file: str, offset: int, most: int) -> JsonObject:
    """Sends the new part of a job's output. A thread reads it, since the home may stall."""
    data, offset = await asyncio.get_event_loop().run_in_executor(
        None, read_from_offset, file, offset, most
    )
    for start in range(0, len(data), CHUNK):
        await channel.write(data[start : start + CHUNK])
    return {"offset": offset}


async def relay(channel: Channel, reader: Any, writer: Any) -> None:
    """Copies bytes both ways between a channel and a TCP connection."""
    feeding = asyncio.ensure_future(channel.copy_to(writer))
    try:
        await channel.copy_from(reader)
    finally:
        feeding.cancel()
        writer.close()


async def dial(channel: Channel, address: str, port: int) -> None:
    """Connects to an agent that listens, and relays the connection."""
    ends = await asyncio.wait_for(asyncio.open_connection(address, port), DIAL_SECONDS)
    channel.send_json(READY, {})
    await relay(channel, *ends)


def own_addresses() -> List[str]:
    """Returns this host's IPv4 addresses, then its name for those that `hostname` does not give."""
    name = socket.gethostname()
    for command in (["hostname", "-I"], ["hostname", "-i"]):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=5)
            return [each for each in printed.decode().split() if ":" not in each] + [name]
    return [name]


async def listen(channel: Channel, ports: List[int], loopback: bool) -> None:
    """Listens on the first free port, and opens a channel for each connection."""

    def accept(reader: Any, writer: Any) -> None:
        if len(channels) >= MAX_CHANNELS:
            writer.close()
            return
        caller = Channel(next(numbers), {"reader": reader, "writer": writer}, relay)
        caller.send_json(OPEN, {"listener": channel.number})

    failure: Optional[OSError] = None
    for port in ports:
        try:
            server = await asyncio.start_server(
                accept, "127.0.0.1" if loopback else "0.0.0.0", port
            )
        except OSError as error:
            failure = error
            continue
        with contextlib.closing(server):
            addresses = ([] if loopback else own_addresses()) + ["127.0.0.1"]
            channel.send_json(
                READY, {"port": server.sockets[0].getsockname()[1], "addresses": addresses}
            )
            await channel.incoming.get()
        return
    raise failure or OSError("no port")


TASKS: Dict[str, Callable[..., Any]] = {"run": run, "read": read, "dial": dial, "listen": listen}
# The service's channels have the odd numbers.
numbers = iter(range(2, 2**32, 2))


def handle_frame(kind: int, number: int, payload: bytes) -> None:
    """Acts on one frame from the service."""
    channel = channels.get(number)
    if kind == BEAT:
        send(BEAT, 0)
    elif kind == OPEN:
        request = json.loads(payload.decode())
        Channel(number, request, TASKS[request.pop("task")])
    elif channel and kind in (DATA, END):
        channel.incoming.put_nowait(payload)
    elif channel and kind == TAKEN:
        channel.window.release()
    elif channel and kind == CLOSE:
        channel.task.cancel()


def read_exactly(size: int) -> bytes:
    """Reads from the service, and exits after a silence.

    sshd may not notice for hours that a laptop has gone.
    """
    data = b""
    while len(data) < size:
        chunk = select.select([0], [], [], SILENT_SECONDS)[0] and os.read(0, size - len(data))
        if not chunk:
            os._exit(0)
        data += chunk
    return data


def main() -> None:
    """Serves the service's frames on standard input until that closes or falls silent."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    def read_frames() -> None:
        while True:
            kind, number, size = HEADER.unpack(read_exactly(HEADER.size))
            loop.call_soon_threadsafe(handle_frame, kind, number, read_exactly(size))

    os.chdir(os.path.expanduser("~"))
    for name in [name for name in os.environ if UNWANTED.match(name)]:
        del os.environ[name]
    threading.Thread(target=read_frames, daemon=True).start()
    send(BEAT, 0)
    loop.run_forever()


if __name__ == "__main__":
    main()
