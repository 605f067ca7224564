"""The agent's end of a session, for the service's tests. It echoes every message and stream.

Each line of input is {resume, chunks}. The answer is {received, output}, with bytes in base64.
"""

import asyncio
import base64
import json
import sys
import tempfile

from jupyterlab_tether.agent.transport.frames import Parser, encode
from jupyterlab_tether.agent.transport.session import Session


async def echo(stream):
    while data := await stream.read():
        stream.write(data)


async def main():
    tasks = []
    for line in sys.stdin:
        order = json.loads(line)
        if order.get("renew"):
            session = Session(
                "s",
                tempfile.gettempdir(),
                lambda message: session.send(message),  # noqa: B023
                lambda _, stream: tasks.append(asyncio.ensure_future(echo(stream))),
            )
        if "resume" in order:
            parser = Parser()
            session.resume(order["resume"])
        for chunk in order.get("chunks", []):
            for frame in parser.feed(base64.b64decode(chunk)):
                session.receive(frame)
        await asyncio.sleep(0)
        output = base64.b64encode(encode(session.next_batch())).decode()
        print(json.dumps({"received": session.received, "output": output}), flush=True)


asyncio.run(main())
