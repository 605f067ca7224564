"""Messages through a server: Tether against a local kernel, bare relays, ssh and gateways."""

import functools

from .client import Client
from .stage import Stage
from .table import Ratio, Row, against, rounds

MEASURES = [
    ("Execute round trip", Client.round_trip, 30, 1.15),
    ("2,000 display messages", Client.displays, 12, 1.15),
    ("64 MiB comm buffer from the kernel", Client.buffer, 12, 1.3),
]


def failure_of(work, client):
    client.websocket.settimeout(30)
    try:
        work(client)
    except (AssertionError, OSError) as error:
        return str(error).rstrip(".")


def measure():
    with Stage() as stage:
        own = {"local": stage.local(), "control": stage.local(), "Tether": stage.tether()}
        own["the floor"] = stage.floor()
        rivals = {
            "`ssh -L`": stage.tunnel(),
            "Kernel Gateway": stage.gateway("kernel"),
            "Enterprise Gateway": stage.gateway("enterprise"),
        }
        for title, work, count, most in MEASURES:
            failures = {name: failure_of(work, client) for name, client in rivals.items()}
            able = {name: client for name, client in rivals.items() if not failures[name]}
            times = rounds(
                count,
                {name: functools.partial(work, each) for name, each in {**own, **able}.items()},
            )
            yield against(title, times, "Tether", "local", most)
            yield Row("… the control", "", str(Ratio(times["control"], times["local"])))
            yield Row("… the floor", "", str(Ratio(times["the floor"], times["local"])))
            yield against("… against the floor", times, "Tether", "the floor", 1.1)
            for name, failure in failures.items():
                if failure:
                    yield Row(f"… against {name}", "", f"It failed: {failure}")
                else:
                    yield against(f"… against {name}", times, "Tether", name, 1)
