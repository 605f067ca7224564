import asyncio
import json
import random
from pathlib import Path

import pytest
from jupyterlab_tether.agent.transport import frames, spool
from jupyterlab_tether.agent.transport.frames import (
    DATA,
    MESSAGE,
    Frame,
    Parser,
    ProtocolError,
    encode,
)
from jupyterlab_tether.agent.transport.session import WINDOW_BYTES, Session

VECTORS = json.loads((Path(__file__).parents[3] / "docs/protocol-vectors.json").read_text())
FRAMES = [
    Frame(f["type"], f["stream"], f["number"], bytes.fromhex(f["payload"]))
    for f in VECTORS["frames"]
]
BYTES = bytes.fromhex("".join(frame["bytes"] for frame in VECTORS["frames"]))


def test_vectors_encode():
    assert encode(FRAMES) == BYTES


def test_vectors_decode_cut_at_any_byte():
    for cut in range(len(BYTES) + 1):
        parser = Parser()
        assert [*parser.feed(BYTES[:cut]), *parser.feed(BYTES[cut:])] == FRAMES


@pytest.mark.parametrize("name", VECTORS["refused"])
def test_vectors_refused(name):
    with pytest.raises(ProtocolError):
        list(Parser().feed(bytes.fromhex(VECTORS["refused"][name])))


def parse(data, sizes):
    parser, found, at = Parser(), [], 0
    try:
        while at < len(data):
            found += parser.feed(data[at : (at := at + sizes())])
            assert parser.held_bytes < frames.HEADER.size + frames.MAX_PAYLOAD
    except ProtocolError:
        return found, True
    return found, False


def test_fuzzed_the_parser_gives_frames_or_refuses_and_holds_less_than_one(monkeypatch):
    monkeypatch.setattr(frames, "MAX_PAYLOAD", 300)
    dice = random.Random(1)
    refusals = 0
    for _ in range(5000):
        sent = [
            Frame(dice.randrange(8), dice.getrandbits(32), dice.getrandbits(64), payload)
            for payload in map(dice.randbytes, dice.choices(range(301), k=dice.randint(1, 5)))
        ]
        data = bytearray(encode(sent))
        for _ in range(damage := dice.randrange(7)):
            data[dice.randrange(len(data))] = dice.randrange(256)
        found, refused = parse(data, lambda: dice.choice([1, 5, 17, 200]))
        assert (found, refused) == parse(data, lambda: 10**6)
        assert data.startswith(encode(found)) and (damage or found == sent)
        refusals += refused
    assert 100 < refusals < 4900


class End:
    def __init__(self, folder):
        self.messages, self.streams = [], []
        self.session = Session(
            "s", str(folder), self.messages.append, lambda _, s: self.streams.append(s)
        )


def relay(sender, receiver, budget=float("inf")):
    """One connection, which goes dead after `budget` bytes."""
    sender.session.resume(receiver.session.received)
    parser = Parser()
    while budget > 0 and (batch := encode(sender.session.next_batch())):
        for frame in parser.feed(batch[: min(len(batch), budget)]):
            receiver.session.receive(frame)
        budget -= len(batch)


@pytest.mark.parametrize("seed", range(20))
def test_nothing_is_lost_or_repeated_wherever_connections_are_cut(tmp_path, seed):
    async def scenario():
        dice = random.Random(seed)
        sent = dice.randbytes(300_000)
        a, b = End(tmp_path), End(tmp_path)
        stream = a.session.open("bulk")
        stream.write(sent)
        stream.close()
        for turn in range(6):
            a.session.send({"turn": turn})
            relay(a, b, dice.randrange(150_000))
        relay(a, b)
        received = b""
        while data := await b.streams[0].read():
            received += data
        assert received == sent
        assert [message["turn"] for message in b.messages] == list(range(6))

    asyncio.run(scenario())


def test_a_stream_stops_at_its_window_and_a_message_overtakes_it(tmp_path):
    session = End(tmp_path).session
    session.open("bulk").write(bytes(2 * WINDOW_BYTES))
    frames = session.next_batch()
    session.send({"type": "busy"})
    assert (batch := session.next_batch())[0].type == MESSAGE
    while batch:
        frames += batch
        batch = session.next_batch()
    assert sum(len(frame.payload) for frame in frames if frame.type == DATA) == WINDOW_BYTES


@pytest.mark.parametrize(("folder", "held"), [(".", 1000), ("absent", 100)])
def test_the_spool_keeps_its_order_on_disk_and_holds_less_without_one(
    tmp_path, monkeypatch, folder, held
):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 100)
    monkeypatch.setattr(spool, "DISKLESS_BYTES", 100)
    monkeypatch.setattr(spool, "FILE_BYTES", 250)
    monkeypatch.setattr(spool, "LIMIT_BYTES", 1000)
    queue = spool.Spool(str(tmp_path / folder))
    sent = b""
    while not queue.full:
        queue.put(piece := b"%010d" % len(sent))
        sent += piece
    assert len(sent) == held
    assert b"".join(iter(lambda: queue.take(37), b"")) == sent
