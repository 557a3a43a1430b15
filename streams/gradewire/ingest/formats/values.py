"""Parses numbers, blanks, and yes or no, as people type them."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_LARGEST = 1e15
_MEMO_ENTRIES = 200_000
_BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "null", "none", "nan", "unrated", "unr", "tbd"}
DASHES = str.maketrans(dict.fromkeys("−–—\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-"))
FORMULA_STARTS = tuple("=+-@\t\r")
_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "✓", "wahr", "vrai", "verdadero", "ja", "oui", "si", "sí"}
_NO = {"0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "nee", "nei", "non"}


is_grouped = re.compile(r"[-−+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*", re.ASCII).fullmatch


class Memo(dict[str, T], Generic[T]):
    """A bounded cache of a parser's results: `memo[text]` parses each distinct text once."""

    def __init__(self, parse: Callable[[str], T]) -> None:
        self._parse = parse

    def __missing__(self, text: str) -> T:
        if len(self) == _MEMO_ENTRIES:
            self.clear()
        value = self[text] = self._parse(text)
        return value


def is_blank(text: str) -> bool:
    return text.strip().translate(DASHES).lower() in _BLANKS


def parse_number(text: str, decimal_marks: str = ".,") -> float | None:
    """Parse a number, or return None for a blank.

    In 1,200 the comma is a thousands separator, unless it is one of `decimal_marks`.
    """
    if is_blank(text):
        return None
    if is_grouped(text := text.strip()) and (text[-4] not in decimal_marks or text.count(text[-4]) > 1):
        text = text.replace(text[-4], "")
    plain = "".join(text.translate(DASHES).split()).replace("'", "").replace("’", "").removesuffix("%")
    plain = unicodedata.normalize("NFKC", plain.replace("½", ".5"))
    if plain.startswith("(") and plain.endswith(")"):
        plain = f"-{plain[1:-1]}"
    elif plain.endswith("-"):
        plain = f"-{plain[:-1]}"
    if "," in plain and "." in plain:
        plain = plain.replace(min(",.", key=plain.rfind), "")
    try:
        number = float(plain.replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) < _LARGEST or "_" in plain:
        raise ValueError(f"{text.strip()[:60]!r} is not a number")
    return number


def parse_figure(text: str) -> float | None:
    """Parse a rating or a count. Both 1,850 and 1.850 mean 1850, since 1.85 is not a plausible value."""
    try:
        if 10 <= (number := float(text)) < _LARGEST:
            return number
    except ValueError:
        pass
    if re.fullmatch(r"\s*[1-9][.,]\d{3}\s*", text):
        text = text.replace(",", "").replace(".", "")
    return parse_number(text)


def parse_count(text: str) -> int | None:
    number = parse_figure(text)
    if number is not None and not number.is_integer():
        raise ValueError(f"{text.strip()[:60]!r} is not a whole number")
    return None if number is None else int(number)


def parse_rating(text: str) -> float | None:
    """Parse a rating in a file of games. 0 means no rating, and a provisional mark such as "?" is ignored."""
    return parse_figure(text.rstrip("?*PpEe ")) or None


def parse_flag(text: str) -> bool | None:
    plain = text.strip().lower()
    if plain in _YES or plain in _NO:
        return plain in _YES
    if is_blank(plain):
        return None
    raise ValueError(f"{text.strip()[:60]!r} is neither yes nor no")


def parse_rated(text: str) -> bool | None:
    """Parse whether a game is rated, from yes or no, or from a word such as "ranked" or "casual"."""
    word = text.strip().lower()
    if word in ("rated", "ranked", "r", "casual", "unrated", "unranked", "friendly", "u"):
        return word in ("rated", "ranked", "r")
    return parse_flag(text)


def parse_object(text: str) -> dict[str, object] | None:
    if is_blank(text):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ValueError(f"{text.strip()[:60]!r} is not a JSON object")
    return value


def unguarded(text: str) -> str:
    """Remove the apostrophe that stops a spreadsheet from running text as a formula."""
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(FORMULA_STARTS) else text
