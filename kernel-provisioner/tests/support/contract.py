"""What every scheduler must do. Each has a subclass, in the suite that has its cluster."""

import pytest

from .scaling import await_count
from .survival import STORED_JOURNAL, end_with_no_service
from .user import site, until


class Contract:
    # The profile keys that name the scheduler.
    settings = {}
    has_queues = True
    # What it is called when someone else ends the kernel's job.
    outside_cause = "cancelled"

    def held(self, user):
        """How many jobs or containers the scheduler has for the user."""
        raise NotImplementedError

    def kill(self, user, job):
        raise NotImplementedError

    def stored_journal(self, user, kernel_id):
        """The journal that a node has stored while it reached no service."""
        return user.run("cat", user.folder_of(kernel_id) / STORED_JOURNAL, check=False).stdout

    @classmethod
    def launch(cls, server, name, venv="bare", **more):
        settings = {"environment": {"venv": site(venv)}, **cls.settings, **more}
        return server.launch(f"contract-{name}", **settings)

    def failure_of(self, server, name, **more):
        server.user.save_profile(name, **{**self.settings, **more})
        server.user.run("jupyter-tether", "start", name, check=False)
        [kernel] = [each for each in server.user.kernels() if each["profile"] == name]
        view = server.user.ended(kernel["id"])
        until(lambda: self.held(server.user) == 0)
        return view

    @pytest.fixture(scope="class")
    @classmethod
    def dask(cls, server):
        workers = {"count": 1, "cores": 1, "memory": "700MiB"}
        return cls.launch(server, "dask", "dask", engine="dask", walltime="20m", workers=workers)

    def test_a_kernel_computes_on_its_worker_and_knows_its_time(self, dask):
        assert dask.value("client.submit(sum, [40, 2]).result()") == 42
        view = dask.when(lambda view: view["endsAt"])
        assert 18 <= (view["endsAt"] - view["startedAt"]) / 60_000 <= 21

    def test_workers_come_and_go(self, dask):
        user = dask.server.user
        before = self.held(user)
        user.tether("scale", dask.id, "3")
        await_count(dask, 3)
        assert dask.value("len(set(client.run(__import__('os').getpid).values()))") == 3
        assert self.held(user) == before + 2
        user.tether("scale", dask.id, "2")
        view = await_count(dask, 2)
        until(lambda: self.held(user) == before + 1)
        assert sorted(str(w["cause"]) for w in view["workers"]) == ["None", "None", "released"]

    def test_the_job_outlives_a_restart_and_the_service(self, dask):
        job = dask.view()["jobs"][0]
        dask.restart()
        dask.run("x = 42")
        dask.server.user.kill_service()
        dask.when(lambda view: view["state"] == "running")
        assert dask.value("client.submit(abs, x).result()") == 42
        assert dask.view()["jobs"][0] == job

    def test_a_shutdown_leaves_nothing(self, dask):
        assert dask.shut_down()["cause"] == "released"
        until(lambda: self.held(dask.server.user) == 0)

    def test_a_kill_from_outside_is_named(self, server):
        kernel = self.launch(server, "plain")
        kernel.run("pass")
        self.kill(server.user, kernel.view()["jobs"][0]["id"])
        assert server.user.ended(kernel.id)["cause"] == self.outside_cause

    def test_outputs_outlast_a_job_that_ends_with_no_service(self, server, user):
        kernel = self.launch(server, "plain")
        end_with_no_service(
            kernel,
            lambda: self.stored_journal(user, kernel.id),
            lambda job: self.kill(user, job) or until(lambda: self.held(user) == 0),
        )

    def test_a_notebook_runs_as_a_batch_job(self, user):
        user.save_profile("batch", **{"environment": {"venv": site("bare")}, **self.settings})
        user.write_notebook("in.ipynb", "python3", "x = 6", "print(x * 7)")
        view = user.tether("run", "in.ipynb", "--profile", "batch", "--output", "out.ipynb")
        assert (view["state"], user.printed_in("out.ipynb")) == ("ok", "42\n")
        until(lambda: self.held(user) == 0)

    def test_a_bad_request_is_named(self, server):
        view = self.failure_of(server, "absent", environment={"python": "/absent/python"})
        assert view["cause"] == "env-not-found"
        assert "/absent/python" in view["message"]
        if self.has_queues:
            bare = {"venv": site("bare")}
            view = self.failure_of(server, "nowhere", queue="nowhere", environment=bare)
            assert view["cause"] == "bad-partition"
