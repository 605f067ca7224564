"""A notebook that a test can hold up, and what it gives when nothing disturbs it."""

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from .user import site, until

# The second cell makes the file "midway", and goes on when the test makes the file "go".
CELLS = json.loads((Path(__file__).parent / "work.json").read_text())
NBCLIENT = """
import json, sys, nbclient, nbformat.v4 as v4
notebook = v4.new_notebook(cells=[v4.new_code_cell(code) for code in json.load(sys.stdin)])
try:
    nbclient.execute(notebook, kernel_name="python3", coalesce_streams=False)
except nbclient.exceptions.CellExecutionError:
    print(json.dumps([[cell.execution_count, cell.outputs] for cell in notebook.cells]))
"""


def folded(outputs):
    """Joins each run of one stream. The work's carriage returns overwrite whole lines."""
    joined = []
    for output in json.loads(json.dumps(outputs)):
        last = joined[-1] if joined else {}
        if "text" in output and last.get("name") == output["name"]:
            last["text"] += output["text"]
        else:
            joined.append(output)
    for output in filter(lambda output: "text" in output, joined):
        output["text"] = "\n".join(line.split("\r")[-1] for line in output["text"].split("\n"))
    return joined


@functools.cache
def undisturbed():
    """Each cell's count and outputs, from nbclient and a kernel that is not Tether's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "go").touch()
        done = subprocess.run(
            [site("jupyter/bin/python"), "-c", NBCLIENT],
            input=json.dumps(CELLS),
            cwd=folder,
            env={"HOME": folder, "PATH": site("jupyter/bin")},
            stdout=subprocess.PIPE,
            stderr=sys.stderr,
            text=True,
        )
    return [(count, folded(outputs)) for count, outputs in json.loads(done.stdout)]


def run_all(kernel, cells=CELLS):
    """Sends every cell at once, as JupyterLab does."""
    return [kernel.begin(code, f"cell{n}", stop_on_error=True) for n, code in enumerate(cells)]


def await_midway(user):
    until((user.home / "midway").exists)


def go_on(user):
    (user.home / "go").touch()


def states_of(user, kernel_id):
    return [each["state"] for each in user.tether("outputs", kernel_id)]


def journal_of(user, kernel_id):
    """Each execution's count and outputs, once none runs or waits."""
    until(lambda: not {"queued", "running"} & set(states_of(user, kernel_id)))
    return [(each["executionCount"], each["outputs"]) for each in user.tether("outputs", kernel_id)]


def saved_in(user, name):
    cells = json.loads((user.home / name).read_text())["cells"]
    return [(cell["execution_count"], cell["outputs"]) for cell in cells]


def shown_by(kernel, requests):
    """Each cell's count and outputs, as a client with no extension has them from its websocket."""
    counts = [kernel.finish(request)[0].get("execution_count") for request in requests]
    cells, displays = {request: [] for request in requests}, {}
    for message in kernel.unread:
        kind, content = message["header"]["msg_type"], dict(message["content"])
        outputs = cells.get(message["parent_header"].get("msg_id"), [])
        name = content.pop("transient", {}).get("display_id")
        for output in displays.get(name, []):
            output.update(content)
        if kind == "clear_output":
            outputs.clear()
        elif kind in ("stream", "display_data", "execute_result", "error"):
            outputs.append({"output_type": kind, **content})
            if name:
                displays.setdefault(name, []).append(outputs[-1])
    return [(count, folded(outputs)) for count, outputs in zip(counts, cells.values())]
