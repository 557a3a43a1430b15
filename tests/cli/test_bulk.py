import json

from hypothesis import given, settings
from hypothesis import strategies as st

from gradewire.events.bulk import check_games, parse_games
from gradewire.events.parse import parse
from tests.support.rig import NOW, game

ODDITIES = st.sampled_from(
    [
        *(
            {"played_at": time}
            for time in (None, "2024-01-01T10:00:00.5+02:00", "0001-01-01", "2999-01-01", "x")
        ),
        *({"score": score} for score in (0.5, "0-1", 2, True)),
        *({"event_start": time} for time in ("2023-12-31", "")),
        *({"pool": "No"}, {"pool": "other"}, {"player_b": "A"}, {"player_b": "\ud800"}, {"type": "void"}),
        {"sequence": 2, "source": "s", "neutral": True, "event": "e", "rating_a": 1, "rating_b": 2},
        {"revision": 3, "rated": False, "reason": "r", "margin": 4},
    ]
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(ODDITIES, min_size=1, max_size=2))
def test_games_read_in_bulk_are_those_read_one_by_one(oddities):
    events = [game("g", "A", "B", pool="p") | odd for odd in oddities]
    values = [json.dumps(event).encode() for event in events]
    one_by_one = [parse(value, "games", NOW) for value in values]
    assert parse_games(values, NOW) in (None, one_by_one)
    assert check_games(events, NOW) in (None, one_by_one)


def test_ordinary_games_are_read_in_bulk():
    event = game("g", "A", "B", pool="p", rating_a=1600, margin=2)
    value = json.dumps(event).encode()
    assert parse_games([value], NOW) == check_games([event], NOW) == [parse(value, "games", NOW)]
