"""For `doctor`: runs code in a kernel, and prints its output. The order comes on standard input."""

import json
import sys

from jupyter_client.blocking.client import BlockingKernelClient

from .agent.common.kernel_ports import PORTS


def main() -> None:
    order = json.load(sys.stdin)
    client = BlockingKernelClient(transport="ipc", ip=order["prefix"], **PORTS)
    client.session.key = order["key"].encode()
    client.start_channels(hb=False)
    try:
        client.wait_for_ready()
        if order["code"]:
            client.execute_interactive(order["code"], allow_stdin=False)
        else:
            language = client.kernel_info(reply=True)["content"]["language_info"]
            print("tether-value", json.dumps(f"{language['name']} {language.get('version', '')}"))
    finally:
        client.stop_channels()


if __name__ == "__main__":
    main()
