from __future__ import annotations

import json
from typing import Callable

import zmq
import zmq.asyncio


async def watch(iopub: str, topic: str, changed: Callable[[bool], None]) -> None:
    """Says when the kernel starts and stops running cells. It hears no output, only status."""
    subscriber = zmq.asyncio.Context.instance().socket(zmq.SUB)
    running: set[str] = set()
    try:
        subscriber.subscribe(topic)
        subscriber.connect(iopub)
        while True:
            parts = await subscriber.recv_multipart()
            parent, _, content = map(json.loads, parts[parts.index(b"<IDS|MSG>") + 3 :][:3])
            if parent.get("msg_type") == "execute_request":
                is_busy = content.get("execution_state") == "busy"
                (running.add if is_busy else running.discard)(parent["msg_id"])
                changed(bool(running))
    finally:
        subscriber.close(linger=0)
