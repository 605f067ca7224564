"""Every name in the last release's documentation answers as it did. Keys may have been added."""

import base64
import json
import os
import re
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.laptop import cluster, laptop_user
from support.release import released
from support.scaling import await_count
from support.server import Server, fetch
from support.user import User, site, until

PLAIN = {"scheduler": "slurm", "cores": 1, "environment": {"venv": site("bare")}}
DASK = {
    "scheduler": "slurm",
    "engine": "dask",
    "workers": {"count": 1, "max": 2, "cores": 1, "memory": "700MiB"},
    "environment": {"venv": site("engines")},
}
# Between them, these have every key. They are only shown.
SHOWN = {
    "base": {"scheduler": "slurm", "partition": "normal", "account": "proj42"},
    "sized": {
        "display_name": "Spark on 3 nodes",
        "extends": "base",
        "engine": "spark",
        "ssh": "login.example.org",
        "walltime": "2:30:00",
        "detached_timeout": "8h",
        "idle_timeout": "20min",
        "nodes": 3,
        "cores": 4,
        "gpus": 1,
        "memory": "5GiB",
        "workers": {"count": 3, "cores": 2, "memory": "2GiB"},
        "interface": "ib0",
        "scratch": "/local/$USER",
        "options": ["--constraint=skylake"],
        "spark": {"conf": {"spark.sql.shuffle.partitions": 96}},
        "environment": {
            "variables": {"OMP_NUM_THREADS": "1"},
            "module_paths": ["~/modules"],
            "modules": ["java/17"],
            "conda": "analysis",
            "setup": "source ~/extra.sh",
        },
    },
    "elastic": {
        "scheduler": "slurm",
        "engine": "dask",
        "queue": "normal",
        "workers": {"min": 1, "max": 20, "queue": "preemptible", "walltime": "1h"},
        "network": {"address": "login", "ports": "40000-40100", "dial": "nodes"},
        "dask": {"config": {"distributed.worker.memory.spill": 0.8}},
        "environment": {"venv": "~/venv", "ship": True},
    },
    "other": {"scheduler": "slurm", "kernel": "ir", "environment": {"python": "/usr/bin/python3"}},
}
SCRIPT = "#!/bin/bash\n#SBATCH --partition=normal --time=10\n"
FAILURE = (
    "slurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2026-01-01T00:00 DUE TO TIME LIMIT ***\n"
)
# Which of these has a value depends on the moment of asking.
FLEETING = {"usage", "tasks", "progress", "releaseAt", "startsAt", "ahead", "offer", "samples"}


class Survey:
    """Asks one installation everything, and keeps each answer under the question's name."""

    def __init__(self):
        self.answers = {}

    def visit(self, user, ask):
        self.user = user
        self.server = Server(user, "--LabApp.expose_app_in_browser=True")
        try:
            ask()
        finally:
            self.server.stop()
            user.leave()

    def cli(self, usage, **values):
        """Capitals in `usage` stand for `values`, as in the manual."""
        words = [values.get(word, word) for word in usage.split()]
        answer = self.user.tether(*words)
        self.answers.setdefault(usage, []).append(answer)
        return answer

    def piped(self, usage, file):
        done = self.user.run("sh", "-c", f"jupyter-tether {usage} --json < {file}")
        self.answers[usage] = [json.loads(done.stdout)]

    def rest(self, route, body=None, status=200, **values):
        method, path = route.split()
        path = re.sub(r"\b[A-Z]+\b", lambda word: str(values[word[0]]), path)
        given, answer = self.server.request(method, f"/tether/api/{path}", body)
        assert given == status, (route, answer)
        self.answers.setdefault(route, []).append(answer)
        return answer

    def on_the_cluster(self):
        self.profiles()
        self.running_kernel()
        self.queued_kernel()
        self.checkups()
        self.lab()

    def profiles(self):
        user = self.user
        self.cli("init")
        self.rest("POST init", {"host": ""})
        (user.home / "job.sbatch").write_text(SCRIPT)
        self.cli("import FILE --name NAME", FILE="job.sbatch", NAME="etl")
        self.piped("import - --name piped", "job.sbatch")
        content = base64.b64encode(SCRIPT.encode()).decode()
        self.rest("POST import", {"fileName": "job.sbatch", "content": content, "name": "sent"})
        for name, settings in {**SHOWN, "plain": PLAIN, "elastic-dask": DASK}.items():
            user.save_profile(name, **settings)
        user.save_profile("wrong", scheduler="slurm", wall_time="1h")
        for usage in ("sync", "profiles", "schema"):
            self.cli(usage)
        for name in SHOWN:
            self.cli("show NAME", NAME=name)
        wish = {"profile": "plain", "changes": {"walltime": "10min"}}
        self.rest("POST plan", wish)
        self.rest("POST outlook", wish)
        self.rest("POST save", {**wish, "name": "brief"})

    def running_kernel(self):
        kernel = self.server.start("tether-elastic-dask", "work.ipynb")
        kernel.run("client.submit(abs, 1).result()")
        await_count(kernel, 1)
        kernel.when(lambda view: view["usage"] and view["workers"][0]["usage"] and view["endsAt"])
        at = {"ID": kernel.id}
        self.cli("ls")
        self.rest("GET overview")
        screen = "GET screen?since=R&kernel=ID&from=N&count=M"
        revision = self.rest(screen, R="", N=0, M=5, **at)["revision"]
        # What a patch holds depends on what has happened since.
        self.rest(screen, R=revision, N=0, M=5, **at)["patch"].clear()
        self.cli("logs ID", **at)
        self.cli("logs ID --source S", S="job", **at)
        self.rest("GET kernels/ID/logs/SOURCE?offset=N&limit=M&wait", SOURCE="job", N=0, M=99, **at)
        self.rest("GET kernels/ID/logs/SOURCE?before=N", SOURCE="job", N=99, **at)
        search = "GET kernels/ID/search?text=T&level=L&source=S"
        assert self.rest(search, T="job", L="debug", S="job", **at)["matches"]
        self.rest("POST adopt", {"path": "work.ipynb"})
        self.rest("POST kernels/ID/cancel", {}, **at)
        self.rest("POST kernels/ID/scale", {"count": 1}, **at)
        self.rest("POST kernels/ID/scale", {"count": "many"}, status=400, **at)
        self.cli("scale ID N", N="1", **at)
        self.cli("scale ID N", N="auto", **at)
        page = urllib.request.Request(
            f"http://{self.server.address}/tether/pages/{kernel.id}/json/counts.json",
            headers={"Authorization": f"token {self.server.token}"},
        )
        with fetch(page) as response:
            self.answers["pages"] = [json.load(response)["workers"]]

        self.user.run("scancel", kernel.view()["jobs"][0]["id"])
        self.user.ended(kernel.id)
        self.cli("ls --all")
        self.cli("logs ID --follow", **at)
        self.cli("diagnose ID", **at)
        self.rest("GET kernels/ID/diagnosis", **at)
        self.rest("GET kernels/ID/diagnosis", status=404, ID="absent")
        (self.user.home / "slurm-7.out").write_text(FAILURE)
        assert self.cli("diagnose FILE", FILE="slurm-7.out")["cause"] == "time-limit"
        self.piped("diagnose -", "slurm-7.out")

    def queued_kernel(self):
        self.user.save_profile("later", **PLAIN, nodes=2, options=["--begin=now+1hour"])
        first = self.cli("start NAME", NAME="later")["id"]
        second = self.rest("POST start", {"profile": "later", "changes": {}, "folder": ""})["id"]
        for kernel_id in (first, second):
            self.user.kernel_when(kernel_id, lambda view: view["wait"])
        # Just after a start, these two may or may not have a job yet.
        for name in ("start NAME", "POST start"):
            self.answers[name][0].update(jobs=[], wait=None, logs=[], message=None)
        self.cli("ls")
        self.rest("GET kernels/ID/outlook", ID=first)
        self.rest("POST kernels/ID/shrink", {"changes": {"nodes": "1"}}, ID=first)
        self.rest("POST adopt", {"kernelId": second})
        self.cli("stop ID", ID=first)
        self.rest("DELETE kernels/ID", ID=second)
        self.user.ended(second)

    def checkups(self):
        assert self.cli("doctor NAME --report FILE", NAME="plain", FILE="report.txt")
        assert (self.user.home / "report.txt").read_text()
        self.rest("POST checkups/PROFILE", {}, PROFILE="later")["kernelId"] = None
        until(lambda: self.server.call("GET", "/tether/api/checkups/later")["kernelId"])
        self.rest("GET checkups/PROFILE", PROFILE="later")
        self.rest("DELETE checkups/PROFILE", PROFILE="later")
        until(lambda: self.user.tether("ls") == [])

    def lab(self):
        plugin = self.server.call("GET", "/lab/api/settings/jupyterlab-tether:plugin")
        self.settings = {
            name: (each["type"], each["default"])
            for name, each in plugin["schema"]["properties"].items()
        }
        place = {"TETHER_URL": f"http://{self.server.address}", "JUPYTER_TOKEN": self.server.token}
        command = ["node", Path(__file__).with_name("commands.mjs")]
        self.commands = json.loads(subprocess.check_output(command, env={**os.environ, **place}))

    def on_a_laptop(self):
        self.cli("login HOST", HOST="cluster")
        self.cli("init --ssh HOST", HOST="cluster")

        def question():
            logins = self.server.call("GET", "/tether/api/overview")["logins"]
            return logins and logins[0]["question"]

        with ThreadPoolExecutor() as pool:
            login = pool.submit(self.rest, "POST login", {"host": "by-password"})
            asked = until(question, 60)
            self.answers["question"] = [asked]
            password = cluster("sshd/tether-test.password").read_text().strip()
            self.rest("POST answer", {"host": "by-password", "id": asked["id"], "answer": password})
            login.result()


def survey_of(installation):
    survey = Survey()
    survey.visit(User(PATH=installation.path), survey.on_the_cluster)
    traveller = laptop_user()
    # The release waits for ever on a start-up file that reads its input, as this one does.
    cluster("sshd/tether-test/.bash_profile").unlink()
    traveller.variables["PATH"] = installation.path
    survey.visit(traveller, survey.on_a_laptop)
    return survey


@pytest.fixture(scope="module")
def old(installation):
    return survey_of(installation)


@pytest.fixture(scope="module")
def new(installation, old):
    installation.upgrade()
    return survey_of(installation)


def differences(old, new, where=""):
    """Where `new` lacks a key of `old`, or has a value of another type."""

    def kind(value):
        return float if type(value) is int else type(value)

    if where.rpartition(".")[2] in FLEETING and not (old and new):
        return []
    if kind(old) is not kind(new):
        return [f"{where} was {old!r}, and is {new!r}"]
    if isinstance(old, list):
        tries = [[differences(each, other, f"{where}[]") for other in new] for each in old]
        lost = [f"{where} is empty"]
        return [line for each in tries for line in min(each, key=len, default=lost)]
    if isinstance(old, dict) and old and all(map(str.isdigit, old)):
        return differences(list(old.values()), list(new.values()), where)
    if isinstance(old, dict):
        missing = [f"{where}.{key} is missing" for key in old if key not in new]
        kept = [differences(old[key], new[key], f"{where}.{key}") for key in old if key in new]
        return missing + [line for lines in kept for line in lines]
    return []


def keys_in(tree, prefix=""):
    for key, value in tree.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys_in(value, f"{prefix}{key}.")


def first_column(document, heading):
    """The code in the first cell of each row, in the released section with this heading."""
    section = released(document).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [re.findall("`(.+?)`", cell) for cell in re.findall(r"^\| (`.*?) +\| ", section, re.M)]


def test_the_comparison_notices_a_lost_key_and_a_changed_type():
    old = {"jobs": [{"id": "1"}], "cause": None}
    assert differences(old, {"jobs": [{"id": "2", "more": 1}], "cause": None}) == []
    for jobs in ([], [{}], [{"id": 1}], None):
        assert len(differences(old, {"jobs": jobs, "cause": None})) == 1


def test_the_survey_asks_for_every_documented_command_option_and_route(old):
    commands = first_column("docs/manual.md", "The CLI")
    assert len(commands) == 14
    for [usage] in commands:
        name = usage.split()[0]
        asked = {word for each in old.answers if each.split()[0] == name for word in each.split()}
        assert {name, *re.findall(r"--\w+", usage)} <= asked

    routes = " ".join(sum(first_column("docs/architecture.md", "REST routes"), []))
    named = set(re.findall(r"[a-z]+", routes)) - {"tether", "api"}
    assert len(named) > 20
    assert named <= set(re.findall(r"[a-z]+", " ".join(old.answers)))


def test_each_answer_has_the_same_shape(old, new):
    assert [
        line
        for name, answers in old.answers.items()
        for before, after in zip(answers, new.answers[name])
        for line in differences(before, after, name)
    ] == []


def test_each_profile_key_means_the_same(old, new):
    written = {key for settings in SHOWN.values() for key in keys_in(settings)}
    for heading, prefix in [("Keys", ""), ("Environment", "environment.")]:
        for first, *others in first_column("docs/profiles.md", heading):
            # A row such as "workers.min, max" names the parent once.
            parent = prefix + first[: first.rfind(".") + 1]
            assert {prefix + first, *(parent + other for other in others)} <= written
    for before, after in zip(old.answers["show NAME"], new.answers["show NAME"]):
        assert {key: after[key] for key in before} == before


def test_each_setting_and_command_id_is_there(old, new):
    manual = released("docs/manual.md")
    settings = re.findall(r"`(\w+)`", re.search("The Settings Editor has .*", manual)[0])
    assert sorted(settings) == sorted(old.settings)
    assert old.settings.items() <= new.settings.items()
    commands = set(re.findall(r"`(tether:[\w-]+)`", manual))
    assert len(commands) == 16
    assert commands <= set(old.commands) & set(new.commands)
