import pytest


@pytest.fixture(autouse=True)
def each_test_has_the_whole_cluster(no_kernel_is_left):
    pass
