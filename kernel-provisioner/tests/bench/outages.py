"""How soon output flows again once a cut link is back."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support import faults

from .stage import Stage
from .table import Row

CELL = "import time\nfor n in range(10**5): print(n, flush=True); time.sleep(0.05)"
# Lengths that fall at different places in the back-off of TCP and of the agent.
CUTS = {
    "node1": (faults.reset, [1, 4, 9, 17, 23, 31]),
    "node2": (faults.black_hole, [2, 7, 14, 21, 28]),
    "node3": (faults.black_hole, [4, 13, 60]),
}


def delays_of(client, host):
    heard = threading.Event()

    def listen():
        while b'"execute_reply"' not in client.receive():
            heard.set()

    client.send(CELL)
    listener = threading.Thread(target=listen)
    listener.start()
    fault, lengths = CUTS[host]
    delays = []
    for seconds in lengths:
        with fault(host, faults.endpoint_of(client)["port"]):
            time.sleep(seconds / 2)
            heard.clear()
            assert not heard.wait(seconds / 2), "Output came through the cut."
        back = time.monotonic()
        assert heard.wait(120)
        delays.append(time.monotonic() - back)
        # The backlog must be through before the next cut.
        time.sleep(2)
    client.server.call("POST", f"/api/kernels/{client.id}/interrupt", {})
    listener.join()
    return delays


def measure():
    with Stage() as stage, ThreadPoolExecutor() as pool:
        clients = [stage.tether(host, options=[f"--nodelist={host}"]) for host in CUTS]
        delays = [delay for each in pool.map(delays_of, clients, CUTS) for delay in each]
    measured = f"{min(delays):.1f} to {max(delays):.1f} s, over {len(delays)} cuts"
    yield Row("Output flowing again once a cut link is back", "≤ 5 s", measured, max(delays) <= 5)
