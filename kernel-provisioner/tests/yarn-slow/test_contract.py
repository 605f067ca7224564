from support import hadoop
from support.contract import Contract


class TestYarn(Contract):
    settings = {"scheduler": "yarn"}

    def held(self, user):
        unended = [app for app in hadoop.applications().values() if not app["finishedTime"]]
        return sum(max(1, app["runningContainers"]) for app in unended)

    def stored_journal(self, user, kernel_id):
        return user.run("hadoop", "fs", "-cat", ".tether/staging/*.journal", check=False).stdout

    def kill(self, user, job):
        user.run("yarn", "application", "-kill", job)


def test_init_alone_gives_a_tile_that_works(own_server):
    user = own_server.user
    assert [profile["name"] for profile in user.tether("init")["profiles"]] == ["yarn"]
    kernel = own_server.start("tether-yarn")
    assert kernel.value("__import__('os').environ['CONTAINER_ID']").startswith("container_")
    assert hadoop.application_of(kernel)["queue"].endswith("default")
    kernel.shut_down()
