"""The memory and processor time of the service and of an agent."""

import re
import time

from .gauge import cores_over, megabytes
from .stage import Stage
from .table import Row


def at_most(measure, limit, value, unit, digits=0):
    return Row(measure, f"≤ {limit}{unit}", f"{value:.{digits}f}{unit}", value <= limit)


def measure():
    with Stage() as stage:
        # The kernel itself outgrows the default while it prints 1 GiB.
        client = stage.tether(memory="5GiB")
        said = b"".join(client.run("import os; print(f'agent={os.getppid()}')"))
        agent, service = int(re.search(rb"agent=(\d+)", said)[1]), stage.user.service_pid()
        # By then the scheduler is asked as seldom as it ever is.
        time.sleep(60)
        service_cores, agent_cores = cores_over(60, service, agent)
        yield at_most("Service's memory at rest", 100, megabytes(service), " MB")
        yield at_most("Agent's memory at rest", 40, megabytes(agent), " MB")
        for _ in range(10):
            client.buffer()
            client.displays()
        yield at_most("Service's peak in bulk", 200, megabytes(service, "VmHWM"), " MB")
        yield at_most("Agent's peak in bulk", 40, megabytes(agent, "VmHWM"), " MB")
        client.flood()
        yield at_most(
            "Agent's peak after a cell has printed 1 GiB", 50, megabytes(agent, "VmHWM"), " MB"
        )
        yield at_most("Service's share of a core at rest", 1, 100 * service_cores, "%", 2)
        yield at_most("Agent's share of a core at rest", 1, 100 * agent_cores, "%", 2)
