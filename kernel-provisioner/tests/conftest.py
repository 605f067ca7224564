import pytest
from support.server import Server
from support.user import User, leftovers, until


@pytest.fixture(scope="module", autouse=True)
def nothing_is_left_on_the_cluster(request):
    yield
    if request.path.parent.name in ("slurm", "slow"):
        until(lambda: leftovers() == "" or print(leftovers()), 60)


@pytest.fixture(scope="module")
def user():
    user = User()
    yield user
    user.leave()


@pytest.fixture(scope="module")
def server(user):
    server = Server(user)
    yield server
    server.stop()


@pytest.fixture
def newcomer():
    """A user with no profile and no service yet."""
    user = User()
    yield user
    user.leave()
