"""The lines of a FIDE tournament report, which are laid out in fixed columns."""

import re
from dataclasses import dataclass
from datetime import date
from itertools import permutations
from typing import NamedTuple

from gradewire.ingest.formats.dates import parse_date, shows_day_first, year_of
from gradewire.ingest.formats.players import number_of
from gradewire.ingest.formats.values import parse_number, parse_rating

_NAME_END, _POINTS_END, _FIRST_ROUND, _ROUND_WIDTH = 47, 84, 91, 10
_POINTS = re.compile(r"(?<= )\d{1,3}[.,]\d(?= |$)")
_ROUND = re.compile(r" *(\d*) +([wbs-]?) *([-+=10wdlhfuz½*]?) *")
_SHORT_DATE = re.compile(r"\d\d[-/.]\d\d[-/.]\d\d")
_LONGEST_USUAL_DAYS = 25


class TrfRound(NamedTuple):
    opponent: int
    colour: str
    result: str


@dataclass
class TrfPlayer:
    line: int
    rank: int
    name: str
    number: str
    rating: float | None
    born: int | None
    points: float | None
    rounds: list[TrfRound]

    def round(self, index: int) -> TrfRound:
        return self.rounds[index] if index < len(self.rounds) else TrfRound(0, "", "")


def parse_entry(line: int, text: str) -> TrfPlayer:
    text = _aligned(text.expandtabs().rstrip())
    if not (rank := number_of(text[4:8])) or not text[14:_NAME_END].strip():
        raise ValueError("a player's line needs a starting rank in columns 5-8 and a name in 15-47")
    cells = [text[at : at + _ROUND_WIDTH] for at in range(_FIRST_ROUND, len(text), _ROUND_WIDTH)]
    rounds = [_round(number, cell) for number, cell in enumerate(cells, 1)]
    try:
        rating, points = parse_rating(text[48:52]), parse_number(text[80:_POINTS_END])
    except ValueError as error:
        raise ValueError(f"{error}: the rating belongs in columns 49-52, and the points in 81-84") from None
    return TrfPlayer(
        line, int(rank), text[14:_NAME_END], text[57:68], rating, year_of(text[69:79]), points, rounds
    )


def _aligned(text: str) -> str:
    """Move a player's columns back to their standard positions.

    Some programs pad a name by bytes, or let a long name overflow. That shifts every later column.
    """
    ends = [match.end() - _POINTS_END for match in _POINTS.finditer(text, 60, 120)]
    shift = min(ends, key=abs, default=0)
    end = _NAME_END + shift
    return text[:end].ljust(_NAME_END)[:_NAME_END] + text[end:] if shift else text


def _round(number: int, cell: str) -> TrfRound:
    match = _ROUND.fullmatch(cell.lower().ljust(_ROUND_WIDTH))
    if not match:
        raise ValueError(f"round {number}: {cell.strip()!r} is not an opponent, a colour and a result")
    colour, result = match[2].replace("s", "b"), match[3].replace("½", "=").replace("*", "")
    if not result and cell[7:8].strip() and not cell[5:6].strip():
        colour, result = "", match[2]
    return TrfRound(int(match[1] or 0), colour, result)


def event_dates(
    start: str, end: str, round_line: str, day_first: bool | None
) -> tuple[str | None, str | None]:
    """Return the event's first and last days.

    Whether the day or the month comes first is inferred from the event's length, from either date, or from
    the round dates on line 132.
    """
    if day_first is None:
        readings = {(_leniently(start, order), _leniently(end, order)) for order in (True, False)}
        if _SHORT_DATE.fullmatch(start) and start != end:  # The year may come first, as on line 132.
            readings.add((_leniently(f"20{start}", None), _leniently(f"20{end}", None)))
        likely = [dates for dates in readings if _is_usual_span(*dates)]
        if len(likely) == 1:
            return likely[0]
        shown = [order for text in (start, end) if (order := shows_day_first(text)) is not None]
        day_first = shown[0] if shown else _order_by_rounds(start, round_line)
    return parse_date(start, day_first), _leniently(end, day_first)


def _order_by_rounds(start: str, round_line: str) -> bool | None:
    """Return whether the start date is day first, if only one order makes it the date of round 1."""
    if "." in start:  # A date with dots is always read day first.
        return None
    first_round = _in_order(re.findall("[0-9]+", round_line[_FIRST_ROUND:])[:3], (0, 1, 2))
    orders = [order for order in (True, False) if first_round and _leniently(start, order) == first_round]
    return orders[0] if len(orders) == 1 else None


def _is_usual_span(start: str | None, end: str | None) -> bool:
    if not (start and end):
        return False
    return 0 <= (date.fromisoformat(end[:10]) - date.fromisoformat(start[:10])).days <= _LONGEST_USUAL_DAYS


def round_dates(text: str, start: str | None, end: str | None) -> list[str | None]:
    """Return each round's date from line 132, or [] if the dates do not fit the event's.

    The standard says YY/MM/DD, but real files use every order. The first order that fits is used.
    """
    text = text.expandtabs()
    cells = [
        re.findall(r"[0-9]+", text[at : at + _ROUND_WIDTH])
        for at in range(_FIRST_ROUND, len(text), _ROUND_WIDTH)
    ]
    for order in permutations(range(3)):
        dates = [_in_order(parts, order) for parts in cells]
        given = [day for day, parts in zip(dates, cells, strict=True) if parts]
        known = [day for day in given if day and (start or day)[:10] <= day <= (end or day)]
        if known == sorted(known) and len(known) == len(given):
            return dates
    return []


def _in_order(parts: list[str], order: tuple[int, ...]) -> str | None:
    if len(parts) != 3:
        return None
    year, month, day = (parts[index] for index in order)
    return _leniently(f"{day}/{month}/{year}", True)


def _leniently(text: str, day_first: bool | None) -> str | None:
    try:
        return parse_date(text, day_first)
    except ValueError:
        return None
