"""The oldest jupyter_server, jupyter_client, Node and Dask that Tether allows."""

import os
import signal

import pytest
from support.cluster import program
from support.scaling import await_count
from support.sharing import join
from support.user import User, site, until


@pytest.fixture(scope="module")
def user():
    user = User(PATH=f"{site('oldest/bin')}:{program('')}:/usr/bin")
    yield user
    user.leave()


def test_dask_computes_cancels_and_scales_and_the_next_server_adopts_it(server, user):
    assert server.call("GET", "/api")["version"] == "2.16.0"
    kernel = server.launch(
        "old",
        "work.ipynb",
        scheduler="slurm",
        engine="dask",
        workers={"count": 1, "cores": 1},
        environment={"venv": site("oldest-dask")},
    )
    kernel.run("import distributed, time; held = client.submit(abs, -42)")
    assert kernel.value("(distributed.__version__, held.result())") == ("2023.1.0", 42)
    node = os.readlink(f"/proc/{user.service_pid()}/exe")
    assert user.run(node, "--version").stdout.startswith("v20.13.")

    user.tether("scale", kernel.id, "2")
    await_count(kernel, 2)
    kernel.run("client.cluster.scale(1); client")
    await_count(kernel, 1)

    (user.home / "elsewhere").mkdir()
    (user.home / "elsewhere/data").write_text("there")
    second = join(kernel, "elsewhere")
    assert second.value("client.submit(lambda: open('data').read()).result()") == "there"
    second.shut_down()

    kernel.run("slow = client.map(time.sleep, [600, 601])")
    server.call("POST", f"/tether/api/kernels/{kernel.id}/cancel", {})
    until(lambda: kernel.value("[each.status for each in slow]") == ["cancelled"] * 2, 60)

    kernel.when(lambda view: view["notebook"])
    sessions = server.sessions()
    server.restart(signal.SIGKILL)
    kernel.resume()
    assert until(server.sessions) == sessions
    assert kernel.value("held.result()") == 42
    kernel.shut_down()
