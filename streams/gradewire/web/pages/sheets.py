"""A session as its score sheets, one for each field, and a match as its sides. The best come first."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gradewire.events.outputs import Grade
from gradewire.queries.ranking import shared_ranks

_LINES_IN_ONE_COLUMN = 7

Pair = Mapping[str, Any]


class PairRow(NamedTuple):
    key: str
    players: list[str | None]
    boards: int
    score: float
    place: int = 0
    percentage: float | None = None
    par: float | None = None


class ScoreSheet(NamedTuple):
    field: str | None
    lines: list[PairRow]


def sheets(session: Mapping[str, Any], changes: Mapping[str, Grade]) -> list[ScoreSheet]:
    """`changes` has the grade that the session gave each of its players."""
    fields: defaultdict[str | None, list[PairRow]] = defaultdict(list)
    for key, rounds in _entrants(session["pairs"]).items():
        field = rounds[0]["field"] if rounds[0]["round"] is None else None
        fields[field].append(_line(key, rounds, session["scoring"], changes))
    if not has_begun(session):
        return [ScoreSheet(name, [row._replace(boards=0) for row in rows]) for name, rows in fields.items()]
    return [ScoreSheet(field, _placed(lines)) for field, lines in fields.items()]


def has_begun(session: Mapping[str, Any]) -> bool:
    """Until a board is played, scoring programs give every pair the same score."""
    played = [pair["score"] for pair in session["pairs"] if pair["boards"]]
    return bool(session["final"] or 0 < len(played) < len(session["pairs"]) or len(set(played)) > 1)


def placed_sides(match: Mapping[str, Any]) -> list[tuple[int, Mapping[str, Any]]]:
    def merit(side: Mapping[str, Any]) -> float:
        return float(side["points"] if "points" in side else -side["place"])

    sides = sorted(match["sides"], key=merit, reverse=True)
    return list(zip(shared_ranks(list(map(merit, sides))), sides, strict=True))


def columns(fields: list[ScoreSheet]) -> list[ScoreSheet]:
    """For a wide screen, a long single field is cut in two."""
    if len(fields) != 1 or len(lines := fields[0].lines) <= _LINES_IN_ONE_COLUMN:
        return fields
    half = (len(lines) + 1) // 2
    return [ScoreSheet(None, lines[:half]), ScoreSheet(None, lines[half:])]


def _entrants(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    """Each pair's rounds. In a Swiss event nothing joins those of a pair with no known player."""
    entrants = defaultdict(list)
    for index, pair in enumerate(pairs):
        if known := sorted(filter(None, pair["players"])):
            entrants[repr(known)].append(pair)
        elif pair["round"] is None:
            entrants[str(index)].append(pair)
    return entrants


def _line(key: str, rounds: list[Pair], scoring: str, changes: Mapping[str, Grade]) -> PairRow:
    players, boards = rounds[0]["players"], sum(pair["boards"] for pair in rounds)
    if scoring == "matchpoints" and len(rounds) > 1:
        score = sum(pair["score"] * pair["boards"] for pair in rounds) / max(boards, 1)
    else:
        score = sum(pair["score"] for pair in rounds)
    graded = next((changes[player].details for player in players if player in changes), {})
    return PairRow(key, players, boards, score, percentage=graded.get("score"), par=graded.get("par"))


def _placed(lines: list[PairRow]) -> list[PairRow]:
    """A pair that has not played comes last, with no place."""
    played = sorted((line for line in lines if line.boards), key=lambda line: -line.score)
    places = shared_ranks([line.score for line in played])
    placed = [line._replace(place=place) for line, place in zip(played, places, strict=True)]
    return placed + [line for line in lines if not line.boards]
