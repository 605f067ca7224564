"""Kernels and workers in an image, with conda-forge's Apptainer."""

import pytest
from support.environments import ending_of
from support.scaling import await_count
from support.user import site, until

IMAGE = site("dask.sif")
SETUP = f"PATH={site('apptainer/bin')}:$PATH"
AWKWARD = "two  words, 'single' \"double\" $(touch x) `touch x` \\ \n next line"
LOOK = """
import os, socket, sys
def look():
    import humanize
    return socket.gethostname(), sys.version_info[:2], humanize.intcomma(42000), os.getcwd()
"""

pytestmark = pytest.mark.usefixtures("no_kernel_is_left")


def in_image(container=IMAGE, **more):
    return {"scheduler": "slurm", "environment": {"container": container, "setup": SETUP, **more}}


def test_dask_runs_on_two_nodes_in_an_image_whose_packages_the_host_lacks(server, user):
    for python in ("/usr/bin/python3", site("engines/bin/python"), site("jupyter/bin/python")):
        assert "No module" in user.run(python, "-c", "import humanize", check=False).stderr
    folder = user.home / "a, b: c"
    folder.mkdir()
    size = {"nodes": 2, "cores": 2, "memory": "3GiB", "gpus": 1, "scratch": "~/scratch"}
    settings = in_image(variables={"AWKWARD": AWKWARD})
    kernel = server.launch("image", f"{folder.name}/work.ipynb", engine="dask", **size, **settings)
    await_count(kernel, 2)
    kernel.run(LOOK)
    seen = kernel.value("sorted(client.run(look).values())")
    assert len({host for host, *_ in seen}) == 2
    assert [rest for _, *rest in seen] == [[(3, 13), "42,000", str(folder)]] * 2
    assert kernel.value("client.submit(sum, range(10), resources={'GPU': 1}).result()") == 45
    assert kernel.value("client.submit(os.getenv, 'AWKWARD').result()") == AWKWARD
    scratch = kernel.value(
        "list(client.run(lambda dask_worker: dask_worker.local_directory).values())"
    )
    assert all(each.startswith(f"{user.home}/scratch/") for each in scratch)

    kernel.await_output(cell := kernel.begin("print(flush=True); __import__('time').sleep(600)"))
    kernel.interrupt()
    assert kernel.finish(cell)[0]["ename"] == "KeyboardInterrupt"
    kernel.restart()
    assert kernel.value("client.submit(abs, -42).result()") == 42
    user.run("scancel", kernel.view()["jobs"][0]["id"])
    assert user.ended(kernel.id)["cause"] == "cancelled"


def test_mounts_and_options_apply_and_a_clean_environment_keeps_the_jobs_variables(server, user):
    (user.home / "data").mkdir()
    (user.home / "data/n.txt").write_text("42")
    container = {
        "image": IMAGE,
        "mounts": ["~/data:/data:ro"],
        "options": ["--cleanenv", "--env A=b"],
    }
    kernel = server.launch("mounted", gpus=1, **in_image(container, variables={"B": "c"}))
    kernel.run("import os")
    assert kernel.value("(open('/data/n.txt').read(), os.access('/data', os.W_OK))") == (
        "42",
        False,
    )
    assert kernel.value("list(map(os.getenv, ['A', 'B', 'CUDA_VISIBLE_DEVICES']))") == [
        "b",
        "c",
        "0",
    ]


def test_a_warning_signal_reaches_the_kernel_and_the_job_lives(server, user):
    kernel = server.launch("warned", options=["--signal=USR1@60"], walltime="1h", **in_image())
    kernel.run("import signal; got = []; signal.signal(signal.SIGUSR1, lambda *_: got.append(1))")
    user.run("scancel", "--batch", "--signal=USR1", kernel.view()["jobs"][0]["id"])
    until(lambda: kernel.value("got"), 60)


def test_an_imported_script_keeps_its_image_and_doctor_tries_it(user):
    (user.home / "job.sh").write_text(
        f"#SBATCH -t 10\nexport {SETUP}\n"
        f"srun apptainer exec --nv -B /tmp:/data {IMAGE} python train.py\n"
    )
    user.tether("import", "job.sh")
    steps = {step["id"]: step for step in user.tether("doctor", "job")["steps"]}
    assert "failed" not in [step["state"] for step in steps.values()]
    assert f"in {IMAGE}" in str(steps["environment"])


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("no-image", in_image("~/absent.sif"), "cannot read the image"),
        ("not-an-image", in_image("/etc/passwd"), "The container did not start"),
        ("no-python", in_image(python="/opt/absent"), "that the image has /opt/absent"),
        ("no-runtime", in_image(setup=":"), "neither apptainer nor singularity"),
    ],
)
def test_a_container_that_does_not_start_says_why(server, name, settings, words):
    ended = ending_of(server, name, **settings)
    assert ended["cause"] == "container" and words in ended["message"]
