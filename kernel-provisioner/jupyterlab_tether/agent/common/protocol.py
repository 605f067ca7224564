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


class TaskCounts(TypedDict):
    done: int
    failed: int
    running: int
    left: int


class BusyMessage(TypedDict):
    type: Literal["busy"]
    busy: bool
    kernel: NotRequired[str]


class RemarkMessage(TypedDict):
    type: Literal["remark"]
    text: str
    kernel: NotRequired[str]


class JournalMessage(TypedDict):
    type: Literal["journal"]
    kernel: NotRequired[str]
    taken: list[str]
    last: Optional[str]


class ClosedMessage(TypedDict):
    type: Literal["closed"]
    kernel: str


class ListeningPort(TypedDict):
    port: int
    program: str


class ScaleMessage(TypedDict):
    type: Literal["scale"]
    least: int
    most: int
    isAdaptive: bool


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


class CloseMessage(TypedDict):
    type: Literal["close"]
    kernel: str


class ClientMessage(TypedDict):
    type: Literal["client"]
    kernel: NotRequired[str]
    session: str
    isPresent: bool
    isServer: bool
    delay: float


class DropMessage(TypedDict):
    type: Literal["drop"]
    kernel: NotRequired[str]
    requests: list[str]


class CopiedMessage(TypedDict):
    type: Literal["copied"]
    kernel: NotRequired[str]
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
    workingKernels: NotRequired[list[str]]


class GpusMessage(TypedDict):
    type: Literal["gpus"]
    readings: list[GpuReading]


class Load(TypedDict):
    done: int
    failed: int
    running: int
    left: int
    ready: int
    holders: int
    byKernel: NotRequired[dict[str, TaskCounts]]


class PortsMessage(TypedDict):
    type: Literal["ports"]
    ports: list[ListeningPort]


class Orders(TypedDict):
    retire: list[str]
    wanted: Optional[int]
    cancels: dict[str, float]
    kernels: list[str]
    hold: Optional[Union[HoldForProcess, HoldForTime]]


class KernelSettings(TypedDict):
    key: str
    name: str
    enter: NotRequired[str]
    notebook: Optional[str]
    folder: str
    spec: NotRequired[str]
    attachment: Optional[Program]


class LoadMessage(TypedDict):
    type: Literal["load"]
    load: Load


class OrdersMessage(TypedDict):
    type: Literal["orders"]
    orders: Orders


AgentMessage = Union[
    ProcessMessage,
    UsageMessage,
    GpusMessage,
    LoadMessage,
    BusyMessage,
    RemarkMessage,
    JournalMessage,
    ClosedMessage,
    PortsMessage,
    ScaleMessage,
    MemoryKillMessage,
    LeavingMessage,
]


ServiceMessage = Union[
    OrdersMessage,
    StartMessage,
    PrepareMessage,
    SignalMessage,
    CloseMessage,
    ClientMessage,
    DropMessage,
    CopiedMessage,
    ExitMessage,
]
