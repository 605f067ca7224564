"""A JupyterHub with its default policies, whose users' servers each run in a cgroup."""

import os
import shutil
from pathlib import Path

from jupyterhub.spawner import LocalProcessSpawner, set_user_setuid

HOMES = Path(os.environ["TETHER_HOME"])
CGROUPS = Path(os.environ["TETHER_CGROUPS"])
PROGRAMS = Path(os.environ["TETHER_SITE"], "hub/bin")
SLURM_CONF = Path(os.environ["SLURM_CONF"])


class CgroupSpawner(LocalProcessSpawner):
    def user_env(self, env):
        return {
            **super().user_env(env),
            "HOME": str(HOMES / self.user.name),
            "PATH": f"{PROGRAMS}:{SLURM_CONF.parent}/bin:/usr/bin:/bin",
            "SLURM_CONF": str(SLURM_CONF),
        }

    def make_preexec_fn(self, name):
        (CGROUPS / name).mkdir(parents=True, exist_ok=True)
        (HOMES / name).mkdir(mode=0o700, exist_ok=True)
        shutil.chown(HOMES / name, name, name)
        become = set_user_setuid(name, chdir=False)

        def enter():
            (CGROUPS / name / "cgroup.procs").write_text(str(os.getpid()))
            become()
            os.chdir(HOMES / name)

        return enter


HOMES.chmod(0o755)
c = get_config()  # noqa: F821
c.JupyterHub.spawner_class = CgroupSpawner
c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = os.environ["JUPYTER_TOKEN"]
c.Authenticator.allowed_users = {"tether-test", "tether-stranger"}
c.JupyterHub.bind_url = os.environ["TETHER_URL"]
c.ConfigurableHTTPProxy.command = [
    str(PROGRAMS.parent / "node_modules/.bin/configurable-http-proxy")
]
c.Spawner.cmd = [str(PROGRAMS / "jupyterhub-singleuser")]
c.Spawner.http_timeout = 120
