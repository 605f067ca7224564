"""A laptop that sleeps for longer than the default `detached_timeout`, with default settings."""

import pytest
from support.laptop import laptop_user, sleep_for
from support.server import Server
from support.user import site

SECONDS = 3600 + 90


@pytest.mark.timeout(SECONDS + 600)
def test_the_notebook_finds_its_variables():
    user = laptop_user()
    server = Server(user)
    try:
        place = {"ssh": "cluster", "scheduler": "local", "environment": {"venv": site("bare")}}
        kernel = server.launch("far", **place)
        kernel.run("x = 42")
        kernel.socket.shutdown()
        sleep_for(SECONDS, user, server.process.pid)
        user.tether("login", "cluster")
        view = kernel.when(lambda view: view["cause"] or view["state"] == "running")
        assert view["cause"] is None, view["message"]
        kernel.resume()
        assert kernel.value("x") == 42
    finally:
        server.stop()
        user.leave()
