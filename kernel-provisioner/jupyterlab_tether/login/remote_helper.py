"""Acts for the service at the far end of one ssh connection. docs/protocol.md has the frames."""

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
MOST_CHANNELS = 4096
# ssh's mean nothing on a node. The others would hide Tether's jobs, or change their shape.
UNWANTED = re.compile(
    "(SSH|SQUEUE|SACCT|SINFO|SCANCEL|BSUB)_|SBATCH_(?!(ACCOUNT|PARTITION|QOS|RESERVATION|WCKEY)$)"
)

Order = Dict[str, Any]
channels: Dict[int, "Channel"] = {}


def send(kind: int, number: int, payload: bytes = b"") -> None:
    frame = memoryview(HEADER.pack(kind, number, len(payload)) + payload)
    try:
        while frame:
            frame = frame[os.write(1, frame) :]
    except OSError:
        os._exit(0)


class Channel:
    def __init__(self, number: int, order: Order, work: Callable[..., Any]) -> None:
        self.number = number
        self.room = asyncio.Semaphore(WINDOW)
        self.incoming: "asyncio.Queue[bytes]" = asyncio.Queue()
        channels[number] = self
        self.task = asyncio.ensure_future(self._live(work, order))
        self.task.add_done_callback(lambda _: channels.pop(number))

    async def _live(self, work: Callable[..., Any], order: Order) -> None:
        try:
            outcome = await work(self, **order)
        except (OSError, ValueError, asyncio.TimeoutError) as error:
            outcome = {"error": str(error) or "timed out"}
        self.tell(CLOSE, outcome or {})

    def tell(self, kind: int, value: object) -> None:
        send(kind, self.number, json.dumps(value).encode())

    async def write(self, chunk: bytes, kind: int = DATA) -> None:
        await self.room.acquire()
        send(kind, self.number, chunk)

    async def copy_from(self, reader: Any, kind: int = DATA) -> None:
        while True:
            chunk = await reader.read(CHUNK)
            if not chunk:
                return
            await self.write(chunk, kind)

    async def copy_to(self, writer: Any) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while True:
                chunk = await self.incoming.get()
                if not chunk:
                    return
                writer.write(chunk)
                await writer.drain()
                send(TAKEN, self.number)


async def run(channel: Channel, command: List[str], env: Dict[str, str]) -> Order:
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


def read_on(file: str, offset: int, most: int) -> Tuple[bytes, int]:
    """Reads on in a job's output, and empties one that has grown past `most` bytes."""
    with open(os.path.expanduser(file), "r+b") as source:
        size = source.seek(0, os.SEEK_END)
        source.seek(0 if size < offset else max(offset, size - most))
        return source.read(most), source.truncate(0) if size > most else source.tell()


async def read(channel: Channel, file: str, offset: int, most: int) -> Order:
    """A home that stalls must not hold up the other channels."""
    news, offset = await asyncio.get_event_loop().run_in_executor(None, read_on, file, offset, most)
    for start in range(0, len(news), CHUNK):
        await channel.write(news[start : start + CHUNK])
    return {"offset": offset}


async def carry(channel: Channel, reader: Any, writer: Any) -> None:
    feeding = asyncio.ensure_future(channel.copy_to(writer))
    try:
        await channel.copy_from(reader)
    finally:
        feeding.cancel()
        writer.close()


async def dial(channel: Channel, address: str, port: int) -> None:
    ends = await asyncio.wait_for(asyncio.open_connection(address, port), DIAL_SECONDS)
    channel.tell(READY, {})
    await carry(channel, *ends)


def own_addresses() -> List[str]:
    """Its name comes last, for the addresses that neither command gives."""
    name = socket.gethostname()
    for command in (["hostname", "-I"], ["hostname", "-i"]):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=5)
            return [each for each in printed.decode().split() if ":" not in each] + [name]
    return [name]


async def listen(channel: Channel, ports: List[int], loopback: bool) -> None:
    def accept(reader: Any, writer: Any) -> None:
        if len(channels) >= MOST_CHANNELS:
            writer.close()
            return
        caller = Channel(next(numbers), {"reader": reader, "writer": writer}, carry)
        caller.tell(OPEN, {"listener": channel.number})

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
            channel.tell(
                READY, {"port": server.sockets[0].getsockname()[1], "addresses": addresses}
            )
            await channel.incoming.get()
        return
    raise failure or OSError("no port")


TASKS: Dict[str, Callable[..., Any]] = {"run": run, "read": read, "dial": dial, "listen": listen}
# The service takes the odd ones.
numbers = iter(range(2, 2**32, 2))


def obey(kind: int, number: int, payload: bytes) -> None:
    channel = channels.get(number)
    if kind == BEAT:
        send(BEAT, 0)
    elif kind == OPEN:
        order = json.loads(payload.decode())
        Channel(number, order, TASKS[order.pop("task")])
    elif channel and kind in (DATA, END):
        channel.incoming.put_nowait(payload)
    elif channel and kind == TAKEN:
        channel.room.release()
    elif channel and kind == CLOSE:
        channel.task.cancel()


def read_exactly(size: int) -> bytes:
    """sshd may not notice for hours that a laptop has gone, so silence ends this program too."""
    data = b""
    while len(data) < size:
        chunk = select.select([0], [], [], SILENT_SECONDS)[0] and os.read(0, size - len(data))
        if not chunk:
            os._exit(0)
        data += chunk
    return data


def main() -> None:
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)

    def hear() -> None:
        while True:
            kind, number, size = HEADER.unpack(read_exactly(HEADER.size))
            loop.call_soon_threadsafe(obey, kind, number, read_exactly(size))

    os.chdir(os.path.expanduser("~"))
    for name in [name for name in os.environ if UNWANTED.match(name)]:
        del os.environ[name]
    threading.Thread(target=hear, daemon=True).start()
    send(BEAT, 0)
    loop.run_forever()


if __name__ == "__main__":
    main()
