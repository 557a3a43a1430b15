"""Figures, dates and systems in a reader's words."""

import json
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, time
from typing import Any, NamedTuple

from gradewire.events.outputs import Grade
from gradewire.events.times import format_date, to_micros
from gradewire.ingest.delivery.report import Status
from gradewire.systems.rounding import half_up

_MINUS = "−"


class Scale(NamedTuple):
    """How a system's grades are spoken of."""

    title: str
    about: str
    noun: str = "Rating"
    unit: str = "game"
    places: int = 0
    change_places: int = 1
    least_range: float = 40
    """A chart spans at least this much, so that a small move looks small."""

    def grade(self, value: float) -> str:
        return fixed(value, self.places)


def _bridge(title: str, about: str) -> Scale:
    return Scale(title, about, noun="Grade", unit="board", places=2, change_places=2, least_range=2)


SCALES = {
    "elo": Scale("Elo", "Each game moves a rating by K × (score − expected score)."),
    "glicko2": Scale(
        "Glicko-2", "Each rating has a deviation. The less certain a rating is, the further a game moves it."
    ),
    "elo-season": Scale(
        "Elo by season", "Ratings stand still for a season, and its changes are added up for the next list."
    ),
    "fide": Scale(
        "FIDE", "FIDE's regulations from March 2024. A period's changes are added up for the next list."
    ),
    "fide-2001": Scale(
        "FIDE, 2001", "FIDE's regulations of 2001, with partial ratings on the way to a full one."
    ),
    "ecf": Scale(
        "ECF",
        "The three-digit grade: the mean of the points that a player's games scored, listed each season.",
        noun="Grade",
        change_places=0,
        least_range=10,
    ),
    "ngs": _bridge(
        "NGS",
        "A pair that scores above its par rises. Par allows for the partner and the field, "
        "and the latest boards weigh most.",
    ),
    "ngs-ebu": _bridge(
        "NGS, EBU style",
        "A pair that scores above its par rises. Newcomers start low, and grades mature with play.",
    ),
    "performance-grade": _bridge(
        "Performance grade",
        "A weighted mean of a player's scores, allowing for the field but not for the partner.",
    ),
}

FATES: dict[Status, str] = {
    "rated": "New results",
    "running": "Still running",
    "replaced": "Corrected",
    "withdrawn": "Withdrawn",
    "unrated": "Unrated",
    "applied": "Names and settings",
    "duplicate": "Already there",
    "voided": "Voided before",
    "sent": "Sent",
    "kept": "Grade kept",
    "not graded": "Not graded",
    "warning": "Warning",
    "refused": "Refused",
}

_CHOICES = {
    "give --pool": "choose a pool",
    "--day-first or --month-first": "the order under “More choices”",
    "another --system": "another system under “More choices”",
    "--date": "a date under “More choices”",
}

SCORINGS = {"matchpoints": "Matchpoints", "cross-imps": "Cross-IMPs", "butler": "Butler IMPs"}


def scale_of(system: str) -> Scale:
    return SCALES.get(system) or Scale(system, "")


def fixed(value: float, places: int) -> str:
    rounded = half_up(value, places)
    return f"{_MINUS * (rounded < 0)}{abs(rounded):.{places}f}"


def signed(value: float, places: int) -> str:
    size = half_up(abs(value), places)
    return f"{'' if size == 0 else '+' if value > 0 else _MINUS}{size:.{places}f}"


def figure(value: float) -> str:
    """With no more decimals than it needs."""
    return fixed(value, 3).rstrip("0").rstrip(".")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def session_score(score: float, scoring: str) -> str:
    return f"{fixed(score, 2)}%" if scoring == "matchpoints" else signed(score, 2)


def game_score(score: float) -> str:
    return ("0–1", "½–½", "1–0")[int(score * 2)]


def entries(pairs: list[dict[str, Any]]) -> str:
    """A session's size. In a Swiss event a pair has an entry for each round."""
    rounds = Counter(pair["round"] for pair in pairs)
    size = count(max(rounds.values()), "player" if len(pairs[0]["players"]) == 1 else "pair")
    return size if len(rounds) == 1 else f"{size}, {len(rounds)} rounds"


def field(name: str | None) -> str:
    return {None: "Others", "NS": "North–South", "EW": "East–West"}.get(name) or str(name)


def setting(value: object) -> str:
    return json.dumps(value).removesuffix(".0").strip('"')


def iso(moment: datetime) -> str:
    return format_date(to_micros(moment))


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b} {moment.year}"


def day_and_time(moment: datetime) -> str:
    return day(moment) if moment.time() == time() else f"{day(moment)}, {moment:%H:%M} UTC"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def without_flags(text: str) -> str:
    """A file's faults are worded for the command line. The upload form has fields in place of flags."""
    for flags, choice in _CHOICES.items():
        text = text.replace(flags, choice)
    return text


def mark(details: dict[str, Any]) -> str | None:
    """What stands beside a grade: its band, category or deviation."""
    if "deviation" in details:
        return f"±{fixed(details['deviation'], 0)}"
    return details.get("band") or details.get("category")


def mark_heading(grades: Iterable[Grade]) -> str | None:
    marks = (name for grade in grades for name in ("band", "category", "deviation") if name in grade.details)
    return next(map(str.title, marks), None)
