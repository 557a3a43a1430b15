import pytest

from tests.delivery.club import Club


@pytest.fixture
def club():
    return Club()
