"""The types of the link's messages, which docs/protocol.md describes.

scripts/generate-protocol.mjs writes this file from protocol/link.ts. Do not edit it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Optional, TypedDict, Union

if TYPE_CHECKING:
    from typing_extensions import NotRequired


PROTOCOL_VERSION = 2


class NodeFacts(TypedDict):
    host: str
    address: str
    job: str
    peers: int
    cores: int
    memory: int
    gpus: NotRequired[int]
    wasCalled: NotRequired[bool]


class ProcessExit(TypedDict):
    code: int
    tail: str


class ProcessUsage(TypedDict):
    cpu: float
    memory: float


class GpuReading(TypedDict):
    index: int
    name: str
    use: Optional[float]
    memory: Optional[float]
    totalMemory: Optional[float]


class Load(TypedDict):
    done: int
    failed: int
    running: int
    left: int
    ready: int
    holders: int


class BusyMessage(TypedDict):
    type: Literal["busy"]
    busy: bool


class RemarkMessage(TypedDict):
    type: Literal["remark"]
    text: str


class JournalMessage(TypedDict):
    type: Literal["journal"]
    taken: list[str]
    last: Optional[str]


class MemoryKillMessage(TypedDict):
    type: Literal["memory-kill"]


class LeavingMessage(TypedDict):
    type: Literal["leaving"]


class HoldForProcess(TypedDict):
    pid: int


class HoldForTime(TypedDict):
    seconds: float


class StartMessage(TypedDict):
    type: Literal["start"]
    name: str
    run: int
    log: str
    role: str
    settings: dict[str, Any]
    lifeline: NotRequired[str]


class PrepareMessage(TypedDict):
    type: Literal["prepare"]
    name: str
    role: str
    attachment: NotRequired[str]


class SignalMessage(TypedDict):
    type: Literal["signal"]
    name: str
    signal: Literal["SIGINT", "SIGTERM", "SIGKILL"]


class ClientMessage(TypedDict):
    type: Literal["client"]
    session: str
    isPresent: bool
    isServer: bool
    delay: float


class DropMessage(TypedDict):
    type: Literal["drop"]
    requests: list[str]


class CopiedMessage(TypedDict):
    type: Literal["copied"]
    generation: int
    size: int


class ExitMessage(TypedDict):
    type: Literal["exit"]


class Program(TypedDict):
    role: str
    settings: dict[str, Any]
    lifeline: NotRequired[str]


class Hello(TypedDict):
    protocol: int
    kernel: str
    secret: str
    submission: str
    index: int
    session: Optional[str]
    facts: NodeFacts


class ProcessMessage(TypedDict):
    type: Literal["process"]
    name: str
    run: int
    report: Optional[dict[str, Any]]
    exit: Optional[ProcessExit]


class UsageMessage(TypedDict):
    type: Literal["usage"]
    processes: dict[str, ProcessUsage]
    working: NotRequired[bool]


class GpusMessage(TypedDict):
    type: Literal["gpus"]
    readings: list[GpuReading]


class LoadMessage(TypedDict):
    type: Literal["load"]
    load: Load


class Orders(TypedDict):
    retire: list[str]
    wanted: Optional[int]
    cancelAt: Optional[float]
    hold: Optional[Union[HoldForProcess, HoldForTime]]


class KernelSettings(TypedDict):
    key: str
    notebook: Optional[str]
    folder: str
    spec: NotRequired[str]
    attachment: Optional[Program]


AgentMessage = Union[
    ProcessMessage,
    UsageMessage,
    GpusMessage,
    LoadMessage,
    BusyMessage,
    RemarkMessage,
    JournalMessage,
    MemoryKillMessage,
    LeavingMessage,
]


class OrdersMessage(TypedDict):
    type: Literal["orders"]
    orders: Orders


ServiceMessage = Union[
    OrdersMessage,
    StartMessage,
    PrepareMessage,
    SignalMessage,
    ClientMessage,
    DropMessage,
    CopiedMessage,
    ExitMessage,
]
