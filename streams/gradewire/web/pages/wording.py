"""Figures, dates and systems in a reader's words."""

from collections import Counter
from datetime import datetime, time
from typing import Any

from gradewire.events.times import format_date, to_micros
from gradewire.ingest.delivery.report import Status
from gradewire.systems import display_of
from gradewire.systems.phrases import count, fixed, number, ordinal
from gradewire.systems.rounding import half_up

__all__ = ["count", "fixed", "ordinal"]  # Templates reach these through this module too.

_MINUS = "−"

scale_of = display_of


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

SCORINGS = {"matchpoints": "Matchpoints", "cross-imps": "Cross-IMPs", "butler": "Butler IMPs"}


def signed(value: float, places: int) -> str:
    size = half_up(abs(value), places)
    return f"{'' if size == 0 else '+' if value > 0 else _MINUS}{size:.{places}f}"


def figure(value: float) -> str:
    """With no more decimals than it needs."""
    return number(value, 3)


def session_score(score: float, scoring: str) -> str:
    return f"{fixed(score, 2)}%" if scoring == "matchpoints" else signed(score, 2)


def game_score(score: float) -> str:
    return ("0–1", "½–½", "1–0")[int(score * 2)]


def entries(pairs: list[dict[str, Any]]) -> str:
    """A session's size. In a Swiss event a pair has an entry for each round."""
    rounds = Counter(pair["round"] for pair in pairs)
    size = count(max(rounds.values()), "player" if len(pairs[0]["players"]) == 1 else "pair")
    return size if len(rounds) == 1 else f"{size}, {len(rounds)} rounds"


def line_up(sides: list[dict[str, Any]]) -> str:
    """A match's size, such as "2 against 2" or "8 players"."""
    sizes = [len(side["players"]) for side in sides]
    if len(sizes) == 2:
        return f"{sizes[0]} against {sizes[1]}"
    return count(len(sizes), "player" if max(sizes) == 1 else "side")


def field(name: str | None) -> str:
    return {None: "Others", "NS": "North–South", "EW": "East–West"}.get(name) or str(name)


def revision(number: int) -> str:
    """A large revision comes from a clock or a file, and its number means nothing to a reader."""
    return f"Revision {number}" if number < 1_000 else "An earlier version"


def iso(moment: datetime) -> str:
    return format_date(to_micros(moment))


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b} {moment.year}"


def day_and_time(moment: datetime) -> str:
    return day(moment) if moment.time() == time() else f"{day(moment)}, {moment:%H:%M} UTC"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
