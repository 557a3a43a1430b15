"""`gradewire.rate`."""

import subprocess
import sys
from datetime import UTC, datetime
from random import Random

import pytest

import gradewire
from gradewire.events.models import GameEvent, PlayerEvent
from tests.support.rig import Rig, game, session, void


def test_dicts_and_models_give_grades_highest_first():
    at = datetime(2026, 1, 2, tzinfo=UTC)
    grades = gradewire.rate(
        [
            PlayerEvent(pool="default", player="cy", grade=1400),
            game("g1", "ann", "bob", 0),
            GameEvent(id="g2", pool="default", player_a="ann", player_b="cy", score=1, played_at=at),
            void("g2"),
        ]
    )
    assert [(grade.player, grade.grade) for grade in grades] == [("bob", 1516), ("ann", 1484), ("cy", 1400)]
    assert all(isinstance(grade, gradewire.Grade) for grade in grades)
    assert gradewire.rate([]) == []


def test_games_in_any_order_and_sessions_beside_them_give_the_services_grades():
    random, rig, bridge = Random(1), Rig(), Rig("sessions", "club")
    games = [
        game(f"g{n}", *random.sample("uvwxyz", 2), day=f"2024-01-{random.randint(1, 28):02}")
        for n in range(60)
    ]
    evening = session("s", {"ab": 60, "cd": 55, "ef": 45, "gh": 40}, "2024-01-09", pool="club")
    named = {"type": "player", "pool": "club", "player": "a", "name": "Ann"}
    rig.send(*games)
    bridge.send(evening)
    grades = gradewire.rate(iter([named, *games, evening]))
    assert {grade.player: round(grade.grade, 2) for grade in grades} == rig.grades | bridge.grades


@pytest.mark.parametrize(
    ("second", "reason"),
    [(game("g2", "a", "b", 3), "event 1: score"), (game("g1", "a", "c"), "event 1: conflict")],
)
def test_an_event_that_the_service_would_reject_is_an_error(second, reason):
    with pytest.raises(ValueError, match=reason):
        gradewire.rate([game("g1", "a", "b"), second])


def test_importing_the_package_loads_nothing_else_and_rating_loads_no_client():
    script = """if True:
        import sys, gradewire
        assert [name for name in sys.modules if name.startswith(("gradewire.", "pydantic"))] == []
        gradewire.rate([])
        assert not {"faust", "aiokafka", "confluent_kafka", "redis", "fastapi"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
