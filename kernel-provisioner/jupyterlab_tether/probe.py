"""Runs code in a kernel for `doctor`, and prints its output."""

import json
import sys

from jupyter_client.blocking.client import BlockingKernelClient

from .agent.common.kernel_ports import PORTS


def main() -> None:
    """Reads the kernel's sockets, its key and the code as JSON from standard input.

    With no code, it prints the kernel's language instead.
    """
    request = json.load(sys.stdin)
    client = BlockingKernelClient(transport="ipc", ip=request["prefix"], **PORTS)
    client.session.key = request["key"].encode()
    client.start_channels(hb=False)
    try:
        client.wait_for_ready()
        if request["code"]:
            client.execute_interactive(request["code"], allow_stdin=False)
        else:
            language = client.kernel_info(reply=True)["content"]["language_info"]
            print("tether-value", json.dumps(f"{language['name']} {language.get('version', '')}"))
    finally:
        client.stop_channels()


if __name__ == "__main__":
    main()
