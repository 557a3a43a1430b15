import pytest

from gradewire.systems import display_of, system_type
from tests.cli.running import EVENING
from tests.support.rig import Rig, game, session

STARTS = {"ecf": (150, 100), "ngs": (56, 50), "ngs-ebu": (56, 50), "performance-grade": (56, 50)}


def explain(row):
    return display_of(row.system).explain(row)


def history_of(system, *results, **settings):
    rig = Rig(system_type(system).kind)
    starts = zip("ab", STARTS.get(system, (1900, 1700)), strict=True)
    players = [{"type": "player", "player": name, "grade": grade, "played": 40} for name, grade in starts]
    rig.send({"type": "pool", "system": system, "settings": settings}, *players, *results)
    return rig.view.history


@pytest.mark.parametrize(
    ("system", "working"),
    [
        (
            "elo",
            "rated 1700. The expected score was 0.7597. Change = K 32 × (1 − 0.7597) = +7.69.",
        ),
        ("fide", "1 game from 1900, K 20 × (1 − 0.76) = +4.8, which rounds to 5. 1900 + 5 = 1905."),
        ("ecf", "Beat an opponent rated 100, counted as 110, for 160 points."),
    ],
)
def test_a_game_is_worked_as_its_regulation_does(system, working):
    assert working in " ".join(explain(history_of(system, game("1", "a", "b"))("a")[0]))


def test_a_session_is_worked_from_its_par():
    sentences = explain(history_of("ngs", session("1", EVENING))("a")[0])
    assert sentences[0] == "With a partner of 50 and a field of 50, par was 53%."
    assert sentences[1].startswith("Scored 60% (+7) over 24 boards")


def test_a_floor_and_an_advantage_are_named():
    text = " ".join(explain(history_of("elo", game("1", "a", "b"), floor=1699, advantage=30)("b")[0]))
    assert "a disadvantage of 30" in text
    assert "stops at the floor of 1699" in text
