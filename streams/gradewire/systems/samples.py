"""Made-up results for the conformance tests, and the rows that a rule gives for them without the engine."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from gradewire.events.parse import check
from gradewire.events.results import Result
from gradewire.events.times import DAY, LATEST, format_time, parse_time
from gradewire.systems import make_system
from gradewire.systems.base import AnySystem, Start
from gradewire.systems.changes import GradeChange
from gradewire.systems.loop import DatedChange, GivenGrades, RatingLoop
from gradewire.systems.matches import MatchSystem
from gradewire.systems.rulebook import Rulebook

Event = dict[str, Any]

POOL = "conformance"
PLAYERS = [f"player-{number}" for number in range(12)]
_FIRST_DAY = parse_time("2020-01-06")


class Row(NamedTuple):
    """What one result or change gave one subject."""

    cause: str | None
    at: int
    entry: Any  # None for a change that comes from no result.
    state: Any


def sample_events(rule: AnySystem, attributes: Sequence[Mapping[str, Any]], one_sided: bool) -> list[Event]:
    """Results in order of time. If `one_sided`, the same players always win, and by the widest margins."""
    chance, at, events = Random(1), _FIRST_DAY, []
    for number in range(400 if one_sided else 80):
        at += DAY // 24 if one_sided else chance.choice([1, 2, 30]) * DAY
        players = PLAYERS if one_sided else chance.sample(PLAYERS, len(PLAYERS))
        event: Event = {"id": f"result-{number}", "pool": POOL, "played_at": format_time(at)}
        if rule.kind == "sessions":
            scores = [100, 100, 100, 0, 0, 0] if one_sided else [chance.randint(35, 65) for _ in range(6)]
            pairs = [{"players": players[2 * n : 2 * n + 2], "score": one} for n, one in enumerate(scores)]
            event |= {"boards": 24, "pairs": pairs}
        elif isinstance(rule, MatchSystem) and number % 2:
            size, places = chance.choice([1, 2]), chance.choice([(1, 2), (1, 1), (1, 2, 3), (1, 2, 2, 4)])
            teams = (players[first : first + size] for first in range(0, len(players), size))
            event["sides"] = [{"players": next(teams), "place": place} for place in places]
        else:
            score = 1 if one_sided else chance.choice([0, 0.5, 1])
            margin = chance.choice([None, 1_000] if one_sided else [None, 0, 3])
            event |= {"player_a": players[0], "player_b": players[1], "score": score, "margin": margin}
        if rule.takes_weight:
            event["weight"] = chance.choice([1, 1, 0, 2, {players[0]: 0.5}])
        if rule.takes_advantage:
            event["advantage"] = chance.choice([0, 0, -2, 5])
        events.append(event | {"attributes": dict(chance.choice(attributes))})
    return events


def starting_grades(rule: AnySystem) -> dict[str, float]:
    """Give half of the players a grade, because a list system can rate nobody until somebody is rated."""
    return {player: rule.starting_grade + number for number, player in enumerate(PLAYERS[::2])}


def rows_of(rule: AnySystem, events: Sequence[Event]) -> Iterator[Row]:
    """Rate the results, and then set a grade, adjust one and start a season."""
    results = [_result(event, rule) for event in events]
    end = results[-1].at + DAY
    changes = [
        DatedChange("player", "a set grade", end, PLAYERS[0], Start(rule.starting_grade + 1)),
        DatedChange("adjust", "an adjustment", end, PLAYERS[1], GradeChange(by=1.0)),
        DatedChange("season", "a season", end, None, GradeChange(keep=0.5)),
    ]
    starts: Any = {player: (Start(grade, 40), None) for player, grade in starting_grades(rule).items()}
    loop = RatingLoop(Rulebook.of(rule), GivenGrades(starts, changes))
    for _, cause, subjects, _, entries in loop.run(results, end):
        for subject, entry in () if isinstance(entries, str) else zip(subjects, entries, strict=True):
            if entry is not None:
                made = None if isinstance(cause, DatedChange) else entry
                yield Row(cause.id, cause.at, made, loop.states[subject])


def _result(event: Event, rule: AnySystem) -> Result:
    result = check(event, rule.kind, LATEST).item
    assert isinstance(result, Result), f"Gradewire refuses a sample result: {result}"
    return result


def transcript(rule: AnySystem, events: Sequence[Event]) -> list[str]:
    """Return every entry, state and reading as text, for comparing two runs exactly."""
    return [repr((row, rule.read(row.state, row.at))) for row in rows_of(rule, events)]


if __name__ == "__main__":  # Another process makes a transcript, as another worker would.
    system, settings, events = json.load(sys.stdin)
    print(json.dumps(transcript(make_system(system, settings), events)))
