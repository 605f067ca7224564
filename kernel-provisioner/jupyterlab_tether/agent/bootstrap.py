"""Unpacks the agent from descriptor 3 into a private folder, and runs it.

The job's script runs this file with `python -c`, so any version of Python must be able to parse it.
"""

import os
import sys

# The notebook's folder comes first on the path, and may hold a json.py of its own.
sys.path[:] = [folder for folder in sys.path if folder]

import base64
import json
import tempfile
import zlib

with os.fdopen(3, "rb") as source:
    payload = json.loads(zlib.decompress(base64.b64decode(source.read())).decode("utf-8"))

if payload["settings"]["isInContainer"]:
    # These win over the image's own, and outlast an option that clears the environment.
    with os.fdopen(4, "rb") as source:
        for pair in filter(None, source.read().split(b"\0")):
            os.putenv(*pair.split(b"=", 1))


def fail(cause, message):
    # type: (str, str) -> None
    """Prints a cause that the service recognises, and exits with the status for that cause."""
    sys.stderr.write("tether: [%s] %s %s\n" % (cause, sys.executable, message))
    sys.exit(payload["settings"]["statuses"][cause])


if sys.version_info[:2] < (3, 9):
    found = "%d.%d" % sys.version_info[:2]
    fail("version-mismatch", "is Python %s. Name an environment with 3.9 or later." % found)

import importlib.util

if not importlib.util.find_spec("ipykernel") and payload["settings"]["isInContainer"]:
    fail("missing-package", "in the image has no ipykernel. Add it to the image.")
if not importlib.util.find_spec("ipykernel"):
    fail("missing-package", "has no ipykernel. Run: %s -m pip install ipykernel" % sys.executable)

# Sockets need a short path, which $TMPDIR may not give.
home = tempfile.mkdtemp(prefix="tether-", dir="/tmp" if os.access("/tmp", os.W_OK) else None)
settings = dict(payload["settings"], home=home)
settings.update(zip(["job", "index", "peers", "cores", "memory", "gpus", "scratch"], sys.argv[2:]))
files = {"tether_agent/" + name: text for name, text in payload["files"].items()}
files["__main__.py"] = "from tether_agent.main import main\nmain()\n"
files["agent.json"] = json.dumps(settings)
for name, text in files.items():
    path = os.path.join(home, name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as target:
        target.write(text)

# The job's name stays in the command line, where the local scheduler looks for it.
command = [sys.executable, home, "agent", os.path.join(home, "agent.json"), sys.argv[1]]
os.execv(sys.executable, command)
