from support.user import site


def test_init_alone_gives_tiles_that_work_and_a_second_run_changes_nothing(own_server):
    user = own_server.user
    (user.home / "venvs").mkdir()
    (user.home / "venvs/analysis").symlink_to(site("engines"))
    names = [profile["name"] for profile in user.tether("init")["profiles"]]
    assert names == ["slurm", "slurm-dask", "slurm-spark"]
    file = user.profiles / "slurm.yaml"
    assert "#   urgent: up to 1 h, 3 nodes, 4 cores, 6000MiB" in file.read_text()

    cells = {
        "slurm": "42 * (__import__('os').environ['SLURM_JOB_PARTITION'] == 'normal')",
        "slurm-dask": "client.submit(abs, -42).result()",
        "slurm-spark": "spark.range(42).count()",
    }
    kernels = {name: own_server.start(f"tether-{name}") for name in names}
    for name, kernel in kernels.items():
        assert kernel.value(cells[name]) == 42
        kernel.shut_down()

    file.write_text(mine := "scheduler: slurm\n")
    assert user.tether("init")["profiles"] == []
    assert file.read_text() == mine


def test_an_imported_script_runs_and_a_file_with_no_scheduler_gets_this_one(server):
    user = server.user
    script = f"#SBATCH -p urgent -t 5\nmodule load greeting\nsource {site('bare')}/bin/activate\n"
    (user.home / "My Job.sh").write_text(script)
    user.tether("import", "My Job.sh")
    kernel = server.start("tether-my-job")
    look = "[__import__('os').environ[name] for name in ('SLURM_JOB_PARTITION', 'GREETING')]"
    assert kernel.value(look) == ["urgent", "from a module"]
    kernel.shut_down()

    (user.home / "spark-defaults.conf").write_text("spark.executor.cores 2\n")
    assert user.tether("import", "spark-defaults.conf", "--name", "conf")["notes"] == [
        "The file names no scheduler, so the one at hand was taken: Slurm."
    ]


def test_an_imported_script_keeps_its_tasks_its_memory_its_folder_and_its_order(server):
    user = server.user
    project = user.home / "project"
    project.mkdir()
    (project / ".venv").symlink_to(site("bare"))
    (project / "first.sh").write_text("export BEFORE=${VIRTUAL_ENV:-nothing}\n")
    (project / "wide.sh").write_text(
        "#SBATCH -n 8 --mem-per-cpu=500\ncd $SLURM_SUBMIT_DIR\n"
        "source first.sh\nsource .venv/bin/activate\nmodule load greeting\n"
    )
    user.tether("import", "project/wide.sh")
    kernel = server.start("tether-wide")
    names = "BEFORE", "VIRTUAL_ENV", "GREETING", "SLURM_JOB_NUM_NODES", "SLURM_MEM_PER_CPU"
    seen = kernel.value(f"list(map(__import__('os').getenv, {names}))")
    assert seen == ["nothing", site("bare"), "from a module", "2", "500"]
    assert kernel.value("__import__('os').environ['SLURM_SUBMIT_DIR']") == str(user.home)
    assert (
        len(kernel.run("!srun --cpus-per-task=1 --ntasks=8 --ntasks-per-node=4 hostname").split())
        == 8
    )
    kernel.shut_down()
