import pytest
from support.server import Server
from support.user import User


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
