"""The journal's limits, its copies, and the order of cells. The browser's suite has its folding."""

import json
import random
from unittest.mock import Mock

import pytest
from jupyterlab_tether.agent.daemon.cell_order import CellOrder
from jupyterlab_tether.agent.journal.copies import LinkCopy
from jupyterlab_tether.agent.journal.execution import GAP_TEXT
from jupyterlab_tether.agent.journal.file import MEMORY_BYTES
from jupyterlab_tether.agent.journal.journal import LIMITS, Journal
from jupyterlab_tether.agent.journal.large_content import LargeStream
from jupyterlab_tether.agent.journal.recorder import Recorder
from jupyterlab_tether.agent.transport.zmtp import Message, PeerReader, compose, handshake


def request(code="pass", cell=None, **content):
    metadata = json.dumps({"cellId": cell}).encode()
    return Message(compose("", "execute_request", {}, {"code": code, **content}, metadata))


def reply(to, status="ok"):
    return Message(compose("", "execute_reply", to.header, {"status": status}))


class Kernel:
    """Gives a recorder what a kernel would say, and reads the file back."""

    def __init__(self, folder, **limits):
        self.journal = Journal(str(folder), LIMITS._replace(**limits))
        self.recorder = Recorder(self.journal, Mock())
        self.reader = PeerReader(self.take, most=20_000)
        self.reader.feed(handshake("PUB"))

    def take(self, piece, is_first, _):
        (self.recorder.published if is_first else self.recorder.continued)(piece, 0)

    def begin(self, code="pass", cell=None):
        self.cell = request(code, cell)
        self.recorder.request(self.cell, 0)
        self.say("status", execution_state="busy")

    def say(self, kind, **content):
        raw = compose("", kind, self.cell.header, content)
        for start in range(0, len(raw), 9001):
            self.reader.feed(raw[start : start + 9001])
        self.journal.write()

    def print(self, text):
        self.say("stream", name="stdout", text=text)

    def end(self):
        self.recorder.reply(reply(self.cell), 0)
        self.say("status", execution_state="idle")

    def read(self):
        """Each execution's code, and the text of its parts."""
        file, cells = self.journal.file, {}
        for line in file.storage.read(0, file.size).splitlines()[1:]:
            header, payload = line.split(b"\t", 1)
            header = json.loads(header)
            parts = cells.setdefault(header["id"], {})
            for key in header.get("drop", ()):
                del parts[key]
            if "put" in header:
                parts[header["put"]] = json.loads(payload)
        return [
            (
                parts.pop(0),
                "".join(p.get("text") or p["data"]["text/plain"] for p in parts.values()),
            )
            for parts in cells.values()
        ]


def test_progress_bars_of_every_kind_stay_small(tmp_path):
    kernel = Kernel(tmp_path)
    kernel.begin()
    kernel.say("display_data", data={"text/plain": "0"}, transient={"display_id": "bar"})
    for n in range(4000):
        kernel.print(f"\r{n:5} {'#' * 80}")
        kernel.say("update_display_data", data={"text/plain": n}, transient={"display_id": "bar"})
    kernel.say("update_display_data", data={"text/plain": "|"}, transient={"display_id": "bar"})
    kernel.end()
    kernel.begin()
    for n in range(2000):
        kernel.say("clear_output", wait=True)
        kernel.print(f"{n}\n")
    assert [text for _, text in kernel.read()] == [f"| 3999 {'#' * 80}", "1999\n"]
    assert kernel.journal.file.size < 300_000 and kernel.journal.file.generation > 2


@pytest.mark.parametrize("limit", [{"end_bytes": 100_000}, {"end_parts": 3}])
def test_past_a_cells_limit_its_start_and_end_are_kept_and_the_gap_is_marked(tmp_path, limit):
    kernel, whole = Kernel(tmp_path, **limit), "".join(f"{n}\n" for n in range(100_000))
    kernel.begin()
    for start in range(0, len(whole), 3000):
        kernel.print(whole[start : start + 3000])
    first, last = kernel.read()[0][1].split(GAP_TEXT)
    assert whole.startswith(first) and whole.endswith(last)
    assert 4000 < len(first) < 30_000 and 4000 < len(last) < 30_000


def test_past_the_whole_limit_replaced_runs_go_before_any_cells_latest(tmp_path):
    kernel = Kernel(tmp_path, executions=20)
    for n, cell in enumerate(["first", *["again"] * 50]):
        kernel.begin(f"code {n}", cell)
        kernel.print(f"text {n}")
        kernel.end()
    first, *others, last = kernel.read()
    assert (first, last) == (("code 0", "text 0"), ("code 50", "text 50")) and len(others) <= 18


def test_large_messages_are_recorded_from_their_pieces(tmp_path):
    kernel, text = Kernel(tmp_path), 'é"\\ 😀\n' * 8000
    kernel.begin()
    kernel.print(text)
    kernel.say("display_data", data={"text/plain": "old" * 9000}, transient={"display_id": "d"})
    kernel.say("update_display_data", data={"text/plain": text}, transient={"display_id": "d"})
    assert kernel.read()[0][1] == text * 2


@pytest.mark.parametrize("is_ascii", [True, False])
def test_a_large_stream_may_be_cut_anywhere(is_ascii):
    dice = random.Random(1)
    for _ in range(300):
        text = "".join(dice.choices(["a", "\\", '"', "\n", "é", "漢", "\x1b", "u"], k=30))
        raw = json.dumps({"name": "stderr", "text": text}, ensure_ascii=is_ascii).encode()
        cuts, got = sorted(dice.sample(range(28, len(raw)), 12)), []
        stream = LargeStream(lambda name, part, got=got: got.append((name, part)))
        for start, end in zip([0, *cuts], [*cuts, None]):
            stream.feed(raw[start:end], end is None)
        assert ({name for name, _ in got}, "".join(part for _, part in got)) == ({"stderr"}, text)


def test_a_disk_that_is_full_for_a_while_costs_nothing(tmp_path, monkeypatch):
    kernel, image = Kernel(tmp_path), "x" * 2**20
    for n in range(18):
        with monkeypatch.context() as patch:
            if 12 <= n < 16:
                patch.setattr("os.pwrite", Mock(side_effect=OSError(28, "No space left")))
            kernel.begin(f"code {n}")
            kernel.say("display_data", data={"text/plain": image})
            kernel.end()
    assert kernel.read() == [(f"code {n}", image) for n in range(18)]


def test_with_no_disk_at_all_the_latest_is_kept_in_memory(tmp_path):
    kernel, image = Kernel(tmp_path / "absent"), "x" * 2**19
    for n in range(40):
        kernel.begin(f"code {n}")
        kernel.say("display_data", data={"text/plain": image})
        kernel.end()
    first, *_, last = kernel.read()
    assert (first, last) == (("code 0", GAP_TEXT), ("code 39", image))
    assert kernel.journal.file.size <= MEMORY_BYTES


@pytest.mark.parametrize("separators", [(", ", ": "), (",", ":")])
def test_an_output_widgets_clearing_leaves_its_cell_alone(tmp_path, separators):
    kernel = Kernel(tmp_path)
    kernel.begin()
    kernel.say("comm_open", comm_id="w", data={"state": {"_model_name": "OutputModel"}})
    kernel.print("own ")
    capture = {"comm_id": "w", "data": {"state": {"msg_id": kernel.cell.header["msg_id"]}}}
    content = json.dumps(capture, separators=separators).encode()
    kernel.reader.feed(compose("", "comm_msg", kernel.cell.header, content))
    for text in ("old", "new"):
        kernel.say("clear_output", wait=False)
        kernel.print(text)
    assert kernel.read()[0][1] == "own new"


def test_a_copy_gets_only_what_it_lacks_and_all_of_a_new_generation(tmp_path):
    kernel = Kernel(tmp_path)
    copy, held, generation = LinkCopy(kernel.journal), b"", 0
    kernel.begin()
    for n in range(1500):
        kernel.print(f"\r{n} {'#' * 300}")
        header, data = copy.answer(generation, len(held)).split(b"\n", 1)
        header = json.loads(header)
        assert header["offset"] == (len(held) if header["generation"] == generation else 0)
        held, generation = held[: header["offset"]] + data, header["generation"]
    assert generation > 1 and held == kernel.journal.file.storage.read(0, 2**30)


@pytest.mark.parametrize(
    ("status", "options", "is_aborted"),
    [
        ("ok", {}, False),
        ("error", {}, True),
        ("aborted", {}, True),
        ("error", {"stop_on_error": False}, False),
    ],
)
def test_an_error_aborts_the_cells_that_wait_and_those_that_come_late(status, options, is_aborted):
    order, first = CellOrder(), request(**options)
    held, late, later = request(), request(), request()
    assert order.admit(first, "") and order.admit(held, first.header["msg_id"])
    assert list(order.release()) == [(first, False)]
    order.answered(reply(first, status))
    assert list(order.release()) == [(held, is_aborted)]
    order.answered(reply(held, "aborted" if is_aborted else "ok"))
    assert order.admit(late, held.header["msg_id"]) and order.admit(later, "")
    assert next(order.release()) == (late, is_aborted)
    assert not any(order.admit(each, "") for each in (first, held, late, later))
