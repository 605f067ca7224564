import pytest
from support.user import leftovers, until


@pytest.fixture(scope="module", autouse=True)
def nothing_is_left():
    yield
    until(lambda: leftovers() == "" or print(leftovers()), 60)
