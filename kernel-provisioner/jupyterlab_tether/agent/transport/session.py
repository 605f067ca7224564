"""The agent's end of a link session. It does no input or output, so any duplex can carry it."""

from __future__ import annotations

import asyncio
import json
import time
from collections import deque
from collections.abc import Iterator
from typing import Callable

from ..common.protocol import AgentMessage, ServiceMessage
from .congestion import CongestionWindow
from .frames import ACK, CLOSE, CREDIT, DATA, MESSAGE, OPEN, Frame, ProtocolError
from .spool import Spool

WINDOW_BYTES = 4 * 2**20
MAX_DATA_BYTES = 64 * 1024
BATCH_BYTES = 256 * 1024
ACK_AFTER_BYTES = 256 * 1024
ACK_AFTER_FRAMES = 256


class Stream:
    """One byte stream of a session. Writes never block, so a writer must check `spool.full`."""

    def __init__(self, session: Session, number: int) -> None:
        self.number = number
        self.spool = Spool(session.scratch)
        self.window = WINDOW_BYTES
        self.closing = False
        # Logs and pages are background streams, which must not delay the kernel's messages.
        self.is_background = False
        # This is called with the bytes that may not have arrived, when the peer closes or is gone.
        self.on_cut: Callable[[Iterator[bytes]], None] | None = None
        self._session = session
        self._inbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._uncredited = 0
        self._on_data: Callable[[bytes], None] | None = None

    @property
    def heard_at(self) -> float:
        """When the peer last showed that it is there, in seconds since the epoch."""
        return self._session.heard_at

    def write(self, data: bytes, can_wait: bool = False) -> None:
        """Queues bytes. With `can_wait`, they are sent only along with whatever is sent next."""
        if not self.closing:
            self.spool.put(data)
            self._session.offer(self, can_wait)

    def flush(self) -> None:
        """Sends the bytes that were written with `can_wait`, on any stream."""
        self._session.on_output()

    async def read(self) -> bytes:
        """Returns the next bytes, or b"" once the peer has closed the stream."""
        data = await self._inbox.get()
        self._credit(data)
        return data

    def listen(self, on_data: Callable[[bytes], None]) -> None:
        """Has bytes passed to `on_data` as they come. That is two turns sooner than `read`."""
        self._on_data = on_data

    def _credit(self, data: bytes) -> None:
        self._uncredited += len(data)
        if self._uncredited >= WINDOW_BYTES // 4:
            self._session.send_control(CREDIT, self.number, self._uncredited.to_bytes(4, "big"))
            self._uncredited = 0

    def close(self) -> None:
        """Closes the stream, after what has been written is sent."""
        if not self.closing:
            self.closing = True
            self._session.offer(self)

    def cut(self, on_cut: Callable[[Iterator[bytes]], None]) -> None:
        """Ends a stream whose session is over, and gives `on_cut` the undelivered bytes."""
        self.on_cut = on_cut
        self.receive(CLOSE, b"")

    def next_payload(self, most: int) -> bytes:
        """Takes up to `most` bytes to send, as far as the peer's window allows."""
        payload = self.spool.take(min(self.window, most))
        self.window -= len(payload)
        return payload

    def receive(self, kind: int, payload: bytes) -> None:
        """Acts on a data, credit or close frame from the peer."""
        if kind == DATA and self._on_data:
            self._credit(payload)
            self._on_data(payload)
        elif kind == DATA and payload:
            self._inbox.put_nowait(payload)
        elif kind == CREDIT:
            self.window += int.from_bytes(payload, "big")
            self._session.offer(self)
        elif kind == CLOSE:
            self.closing = True
            on_cut, self.on_cut = self.on_cut, None
            if on_cut:
                on_cut(self._undelivered())
            self.spool.clear()
            self._inbox.put_nowait(b"")

    def _undelivered(self) -> Iterator[bytes]:
        yield from self._session.unacknowledged_data(self.number)
        while self.spool.size:
            yield self.spool.take(2**20)


class Session:
    """Numbers and resends frames, so that messages and streams outlast any one connection."""

    def __init__(
        self,
        name: str | None,
        scratch: str,
        on_message: Callable[[ServiceMessage], None],
        on_stream: Callable[[str, Stream], None],
    ) -> None:
        self.name = name
        self.scratch = scratch
        self.received = 0
        self.connected = False
        # This is when the peer's last frame came, in seconds since the epoch.
        self.heard_at = time.time()
        # This is the time since which the peer has had a frame to acknowledge.
        self.unacknowledged_since: float | None = None
        self.on_output: Callable[[], None] = lambda: None
        self._congestion = CongestionWindow()
        self._on_message = on_message
        self._on_stream = on_stream
        self._streams: dict[int, Stream] = {}
        self._next_stream = 1
        self._control: deque[tuple[int, int, bytes]] = deque()
        self._turns: dict[int, Stream] = {}
        self._background_turns: dict[int, Stream] = {}
        self._unacknowledged: deque[Frame] = deque()
        self._carried = 0
        self._numbered = 0
        self._ack_due = False
        self._bytes_since_ack = self._frames_since_ack = 0

    def send(self, message: AgentMessage) -> None:
        """Queues a message to the service, ahead of all stream data."""
        self.send_control(MESSAGE, 0, json.dumps(message).encode())

    def open(self, name: str) -> Stream:
        """Opens a stream, whose name tells the service what it carries."""
        stream = self._streams[self._next_stream] = Stream(self, self._next_stream)
        self._next_stream += 2
        self.send_control(OPEN, stream.number, name.encode())
        return stream

    def dispose(self) -> None:
        """Ends every stream, since the session is over."""
        while self._streams:
            self._streams.popitem()[1].receive(CLOSE, b"")

    def unacknowledged_data(self, stream: int) -> list[bytes]:
        """Returns a stream's payloads that were sent and may not have arrived."""
        return [f.payload for f in self._unacknowledged if (f.type, f.stream) == (DATA, stream)]

    def send_control(self, kind: int, stream: int, payload: bytes) -> None:
        """Queues a frame that goes ahead of all stream data."""
        self._control.append((kind, stream, payload))
        self.on_output()

    def offer(self, stream: Stream, can_wait: bool = False) -> None:
        """Gives a stream that has something to send a place in the round robin."""
        turns = self._background_turns if stream.is_background else self._turns
        turns.setdefault(stream.number, stream)
        if not can_wait:
            self.on_output()

    def send_ack(self) -> None:
        """Puts an acknowledgement at the start of the next batch."""
        self._ack_due = True
        self.on_output()

    def resume(self, peer_received: int) -> None:
        """Makes a new connection go on from the frame after `peer_received`."""
        self._acknowledge(peer_received)
        self._carried = 0
        self._congestion = CongestionWindow()
        self.on_output()

    def receive(self, frame: Frame) -> None:
        """Acts on a frame from the peer. One out of sequence raises a `ProtocolError`."""
        kind, number, payload = frame.type, frame.stream, frame.payload
        self.heard_at = time.time()
        if kind == ACK:
            self._acknowledge(frame.number)
            if self._congestion.acknowledge(frame.number, time.monotonic()):
                self.on_output()
            return
        if kind < MESSAGE or frame.number != self.received + 1:
            raise ProtocolError(f"Frame {frame.number} came after {self.received}")
        self.received += 1
        self._frames_since_ack += 1
        self._bytes_since_ack += len(payload)
        if self._frames_since_ack >= ACK_AFTER_FRAMES or self._bytes_since_ack >= ACK_AFTER_BYTES:
            self.send_ack()
        if kind == MESSAGE:
            self._on_message(json.loads(payload))
        elif kind == OPEN:
            self._streams[number] = Stream(self, number)
            self._on_stream(payload.decode(), self._streams[number])
        elif number in self._streams:
            stream = self._streams.pop(number) if kind == CLOSE else self._streams[number]
            stream.receive(kind, payload)

    def next_batch(self) -> list[Frame]:
        """Returns the next frames to send. Call it when the connection has room.

        Frames are numbered only now, so that control frames can overtake data.
        """
        batch = []
        if self._ack_due:
            self._ack_due = False
            self._bytes_since_ack = self._frames_since_ack = 0
            batch.append(Frame(ACK, 0, self.received, b""))
        size = 0
        while size < BATCH_BYTES:
            if self._carried == len(self._unacknowledged):
                unnumbered = self._next_unnumbered()
                if unnumbered is None:
                    break
                kind, stream, payload = unnumbered
                self._numbered += 1
                self._unacknowledged.append(Frame(kind, stream, self._numbered, payload))
            batch.append(self._unacknowledged[self._carried])
            self._carried += 1
            size += len(batch[-1].payload)
            self.unacknowledged_since = self.unacknowledged_since or time.monotonic()
        return batch

    def _next_unnumbered(self) -> tuple[int, int, bytes] | None:
        if self._control:
            return self._control.popleft()
        # The congestion window keeps background data small, and going first keeps it from starving.
        room = min(self._congestion.room, MAX_DATA_BYTES)
        if background := self._next_of(self._background_turns, room):
            self._congestion.record_sent(self._numbered + 1, len(background[2]), time.monotonic())
            return background
        return self._next_of(self._turns, MAX_DATA_BYTES)

    def _next_of(self, turns: dict[int, Stream], most: int) -> tuple[int, int, bytes] | None:
        while turns and most:
            number = next(iter(turns))
            stream = turns.pop(number)
            if stream.spool.size and stream.window:
                turns[number] = stream
                return DATA, number, stream.next_payload(most)
            if stream.closing and not stream.spool.size and number in self._streams:
                del self._streams[number]
                stream.receive(CLOSE, b"")
                return CLOSE, number, b""
        return None

    def _acknowledge(self, number: int) -> None:
        count = number - (self._numbered - len(self._unacknowledged))
        if count < 0 or number > self._numbered:
            raise ProtocolError(f"Acknowledgement {number} is out of range")
        for _ in range(count):
            self._unacknowledged.popleft()
        self._carried = max(0, self._carried - count)
        if not self._unacknowledged:
            self.unacknowledged_since = None
