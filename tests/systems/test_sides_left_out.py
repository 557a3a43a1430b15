"""What is shown of a match after an exclusion has taken one of its sides out."""

from types import SimpleNamespace

import pytest

from gradewire.queries.history import Histories, HistoryFilter
from gradewire.queries.privacy import Privacy
from gradewire.queries.results import Results
from gradewire.rights import ADMIN
from tests.support.league import League
from tests.support.rig import match


@pytest.mark.parametrize(
    ("excluded", "part", "left_out"), [("", (2, 3, ["x", "z"]), 0), ("x", (1, 2, ["z"]), 1)]
)
def test_history_gives_the_place_among_the_sides_that_are_rated(excluded, part, left_out):
    league = League("elo")
    league.send(match("m", "x > y > z"), *({"type": "exclude", "player": player} for player in excluded))
    view = league.view
    privacy = Privacy(SimpleNamespace(name=view.name, view=view), ADMIN)
    (row,) = Histories(view, privacy).filtered("y", 50, None, HistoryFilter()).rows.items
    assert (row.result.place, row.result.sides, row.result.opponents) == part
    assert Results(view, privacy).sides_left_out("m") == left_out
