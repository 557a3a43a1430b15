"""Tests of what a column holds, judged by its first cells."""

import re
from collections.abc import Callable
from contextlib import suppress

from gradewire.ingest.formats.dates import parse_date
from gradewire.ingest.formats.outcomes import parse_outcome
from gradewire.ingest.formats.sheets.sheet import Choice, DoubtError, Sheet
from gradewire.ingest.formats.values import is_grouped, parse_flag, parse_number

_SCORE_PAIR = re.compile(r"[\d½] ?[-:–] ?[\d½]")
_VERDICTS = {"w", "win", "won", "l", "loss", "lost", "lose", "d", "draw", "t", "tie"}


def holds(sheet: Sheet, index: int, fits: Callable[[str], object], tenths: int = 9) -> bool:
    """Whether the column has values, and at least `tenths` in ten of them pass `fits`.

    A value for which `fits` raises ValueError does not pass.
    """
    values, fitting = sheet.values(index)[:200], 0
    for value in values:
        with suppress(ValueError):
            fitting += bool(fits(value))
    return bool(values) and 10 * fitting >= tenths * len(values)


def is_date(text: str) -> bool:
    """Whether the text is a date. A bare number counts only as 20260302 or as a Unix time."""
    with suppress(ValueError):
        return len(text) >= 8 and bool(parse_date(text, day_first=True))
    return bool(parse_date(text, day_first=False))


def is_number(text: str) -> bool:
    return parse_number(text) is not None


def is_flag(text: str) -> bool:
    return flag_in(text) is not None


def flag_in(text: str) -> bool | None:
    with suppress(ValueError):
        return parse_flag(text)
    return None


def is_score_pair(text: str) -> bool:
    return bool(_SCORE_PAIR.search(text) and not re.fullmatch(r"\d\d:\d\d", text) and parse_outcome(text))


def is_verdict(text: str) -> bool:
    return text.lower() in _VERDICTS


def is_name(text: str) -> bool:
    return sum(map(str.isalpha, text)) > sum(map(str.isdigit, text)) and len(text) < 80


def score_parser(sheet: Sheet, columns: list[int]) -> Callable[[str], float | None]:
    """Return a parser for these columns' scores, which knows whether 1,200 and 1.200 have decimals.

    Raises `DoubtError` if the cells leave that ambiguous.
    """
    cells = [cell.strip() for index in columns for value in sheet.values(index) for cell in value.split("|")]
    grouped, others = [*filter(is_grouped, cells)], [cell for cell in cells if not is_grouped(cell)]
    marks = {match[1] for cell in others if (match := re.search(r"([.,])\d+$", cell))}
    if sheet.says("decimal-point", "decimal-comma"):
        marks = {"." if sheet.says("decimal-point") else ","}
    elif grouped and not marks and not any(len(re.findall("[.,]", cell)) > 1 for cell in grouped):
        mark, wholes = grouped[0][-4], [cell for cell in others if cell.isdecimal()]
        has_hundreds = any(len(cell) > 2 for cell in wholes)
        if wholes and not (mark == "," and has_hundreds):
            thousands = Choice(
                f"{grouped[0]} is {re.sub('[.,]', '', grouped[0])}",
                read_as="decimal-point" if mark == "," else "decimal-comma",
            )
            decimal = Choice(
                f"{grouped[0]} has decimals", read_as="decimal-comma" if mark == "," else "decimal-point"
            )
            text = f"the score {grouped[0]!r} may have decimals, or a mark for thousands"
            raise DoubtError(text, *((thousands, decimal) if has_hundreds else (decimal, thousands)))
        marks = {"."} if mark == "." else set()
    return lambda text: parse_number(text, decimal_marks="".join(marks))
