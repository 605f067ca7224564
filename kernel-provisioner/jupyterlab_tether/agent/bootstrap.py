"""Unpacks the agent from descriptor 3. It runs with `python -c`, so any Python must parse it."""

import os
import sys

# The notebook's folder comes first on the path, and may hold a json.py of its own.
sys.path[:] = [folder for folder in sys.path if folder]

if sys.version_info[:2] < (3, 9):
    sys.exit(
        "tether: [version-mismatch] %s is Python %d.%d. Name an environment with 3.9 or later."
        % (sys.executable, sys.version_info[0], sys.version_info[1])
    )

import base64
import importlib.util
import json
import tempfile
import zlib

if not importlib.util.find_spec("ipykernel"):
    sys.exit(
        "tether: [missing-package] %s has no ipykernel. Run: %s -m pip install ipykernel"
        % (sys.executable, sys.executable)
    )

with os.fdopen(3, "rb") as source:
    parcel = json.loads(zlib.decompress(base64.b64decode(source.read())))

# Sockets need a short path, which $TMPDIR may not give.
home = tempfile.mkdtemp(prefix="tether-", dir="/tmp" if os.access("/tmp", os.W_OK) else None)
settings = dict(parcel["settings"], home=home)
settings.update(zip(["job", "index", "peers", "cores", "memory", "scratch"], sys.argv[2:]))
files = {"tether_agent/" + name: text for name, text in parcel["files"].items()}
files["__main__.py"] = "from tether_agent.program import main\nmain()\n"
files["agent.json"] = json.dumps(settings)
os.mkdir(os.path.join(home, "tether_agent"))
for name, text in files.items():
    with open(os.path.join(home, name), "w", encoding="utf-8") as target:
        target.write(text)

# The job's name stays in the command line, where the local scheduler looks for it.
command = [sys.executable, home, "agent:run", os.path.join(home, "agent.json"), sys.argv[1]]
os.execv(sys.executable, command)
