import pytest

from gradewire.explain import explain
from gradewire.systems import SYSTEMS, system_type
from tests.cli.running import EVENING
from tests.support.rig import Rig, game, session

STARTS = {"ecf": (150, 100), "ngs": (56, 50), "ngs-ebu": (56, 50), "performance-grade": (56, 50)}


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
        ("fide", "1 game from 1900, K 20 × (1 − 0.76) = +4.8, which gives 1905."),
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


@pytest.mark.parametrize("system", SYSTEMS)
def test_every_row_of_every_system_is_explained(system):
    days = [f"{year}-{month:02}-10" for year in (2024, 2025) for month in (2, 5, 8, 11)]
    if system_type(system).kind == "sessions":
        results = [session(day, EVENING, day) for day in days]
    else:
        pairings = ("ab", "ac", "bc", "cd")
        results = [game(day + two, *two, n % 3 / 2, day) for n, day in enumerate(days) for two in pairings]
    set_grade = {
        "type": "player",
        "player": "c",
        "grade": STARTS.get(system, [1900])[0],
        "effective_at": "2025-07-01",
    }
    history = history_of(system, *results, set_grade)
    for grade in (row for player in "abcd" for row in history(player)):
        text = " ".join(explain(grade))
        openings = {
            "game": ("Beat", "Drew", "Lost"),
            "session": "With",
            "player": "The grade was set",
            "close": "The mean",
        }
        assert text.startswith(openings[grade.cause.type]), text
        assert "None" not in text


def test_a_system_of_another_shape_has_its_figures_listed():
    grade = history_of("elo", game("1", "a", "b"))("a")[0].model_copy(update={"details": {"ladder_step": 2}})
    assert explain(grade) == ["From 1900 to 1907.69. Ladder step 2."]
