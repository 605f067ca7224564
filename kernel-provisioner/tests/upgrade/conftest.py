import pytest
from support.release import Installation


@pytest.fixture(scope="module")
def installation():
    installation = Installation()
    yield installation
    installation.remove()
