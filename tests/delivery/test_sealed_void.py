"""What an officer is told about a result that has been sealed."""

import pytest

from gradewire.changes.base import ChangeError
from gradewire.changes.corrections import VoidChange
from tests.engine.test_sealing import KEEP, loaded


def test_a_void_of_a_sealed_result_names_the_seal_and_the_remedy():
    with pytest.raises(ChangeError, match=r"before 2020-03-\d\d are sealed by keep_days: send an adjust"):
        VoidChange(ids=["a0"]).plan(loaded(KEEP).view)
