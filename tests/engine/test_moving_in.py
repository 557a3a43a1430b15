"""A grade that is brought from elsewhere is not a change."""

import pytest

from tests.support.rig import Rig, game

MOVE = {"type": "player", "player": "a", "grade": 2113, "effective_at": "2026-01-10"}
EARLIER, LATER = game("g1", "a", "b", day="2026-01-05"), game("g2", "a", "b", day="2026-01-15")


@pytest.mark.parametrize(
    ("events", "previous"),
    [
        ([MOVE], None),
        ([MOVE | {"played": 300}], None),
        ([EARLIER, MOVE | {"played": 300}], None),
        ([MOVE, LATER], 2113),
        ([EARLIER, MOVE], 1516),  # An officer sets the grade of someone who plays here.
        ([{"type": "player", "player": "a", "grade": 1900}, MOVE], 1900),
    ],
)
def test_previous_is_null_only_where_the_player_moves_in(events, previous):
    rig = Rig()
    for event in events:
        rig.send(event)
    assert rig.view.player("a").current.previous == rig.view.history("a")[0].previous == previous
