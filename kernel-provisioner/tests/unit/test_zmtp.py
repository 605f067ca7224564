import random

import zmq
from jupyter_client.session import Session
from jupyterlab_tether.agent.transport import zmtp

PARENT = {"msg_id": "cell", "msg_type": "execute_request"}
SENT = [zmtp.compose("key", "stream", PARENT, {"text": "x" * size}) for size in (0, 300, 70_000)]


def test_messages_are_cut_out_whole_however_they_are_chunked():
    dice = random.Random(1)
    data = bytes(64) + b"".join(SENT)
    for _ in range(50):
        cuts = sorted(dice.sample(range(1200), 30))
        splitter = zmtp.Splitter()
        pieces = [p for a, b in zip([0, *cuts], [*cuts, None]) for p in splitter.feed(data[a:b])]
        assert (b"".join(pieces), pieces[-3:]) == (data, SENT)


def test_a_large_message_passes_in_pieces_and_its_end_is_known():
    dice = random.Random(1)
    data = b"".join(SENT * 2)
    for _ in range(50):
        cuts = sorted([*dice.sample(range(len(data)), 40), *dice.sample(range(1200), 30)])
        splitter, messages, sizes = zmtp.Splitter(0, most=1000), [b""], []
        for a, b in zip([0, *cuts], [*cuts, None]):
            for piece in splitter.feed(data[a:b]):
                sizes.append(len(piece))
                messages[-1] += piece
                messages += [] if splitter.is_midway else [b""]
        assert messages == [*SENT, *SENT, b""] and max(sizes) < len(SENT[2])


def test_recovery_starts_at_the_next_whole_message():
    data = b"".join(SENT)
    for start in range(1, len(SENT[0]) + 1):
        pieces = [data[start : len(SENT[0]) + 4], data[len(SENT[0]) + 4 :]]
        recoverer = zmtp.MessageRecoverer()
        assert [raw for piece in pieces for raw in recoverer.feed(piece)] == SENT[1:]


def test_zmq_and_jupyter_accept_what_is_composed(tmp_path):
    """A STREAM socket shows a real client's bytes, and sends it ours."""
    context = zmq.Context.instance()
    with context.socket(zmq.STREAM) as raw, context.socket(zmq.DEALER) as client:
        raw.linger = client.linger = 0
        raw.bind(f"ipc://{tmp_path}/s")
        client.connect(f"ipc://{tmp_path}/s")
        peer, _ = raw.recv_multipart()
        greeted, heard = [], []
        reader = zmtp.PeerReader(lambda *piece: heard.append(piece), lambda: greeted.append(True))
        raw.send_multipart([peer, zmtp.handshake("ROUTER")])
        while not greeted:
            reader.feed(raw.recv_multipart()[1])
        raw.send_multipart([peer, SENT[1]])
        session = Session(key=b"key")
        message = session.deserialize(session.feed_identities(client.recv_multipart())[1])
        session.send(client, "kernel_info_request")
        while not heard:
            reader.feed(raw.recv_multipart()[1])
    assert zmtp.Message.parse(heard[0][0]).type == "kernel_info_request"
    assert (message["parent_header"], message["content"]) == (PARENT, {"text": "x" * 300})
    assert zmtp.Message.parse(SENT[1]).content == message["content"]
