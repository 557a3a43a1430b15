"""Numbers, results and yes or no, as people type them."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

_LARGEST = 1e15
_MEMO_ENTRIES = 200_000
_BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "null", "none", "nan", "unrated", "unr", "tbd"}
_DASHES = str.maketrans(dict.fromkeys("−–—\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-"))
_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "✓", "wahr", "vrai", "verdadero", "ja", "oui", "si", "sí"}
_NO = {"0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "nee", "nei", "non"}


class Memo(dict[str, T], Generic[T]):
    """Parses each spelling once, at the speed of a dictionary."""

    def __init__(self, parse: Callable[[str], T]) -> None:
        self._parse = parse

    def __missing__(self, text: str) -> T:
        if len(self) == _MEMO_ENTRIES:
            self.clear()
        value = self[text] = self._parse(text)
        return value


class GameOutcome(NamedTuple):
    score: float
    """The first player's."""
    unrated: str | None = None
    """Why the game does not count."""
    margin: float | None = None


UNFINISHED = GameOutcome(0, "unfinished")
_OUTCOMES = {
    spelling: outcome
    for outcome, spellings in {
        # Excel takes 1-0 for a month and 1:0 for a time of day.
        GameOutcome(1): "w win won a h home white whitewins 1 jan-00 01-00-00 1-00-00",
        GameOutcome(0): "l loss lost lose b away black blackwins 0 00-01-00 0-01-00",
        GameOutcome(0.5): "d draw drawn drew tie tied t x = =-= remis 0.5",
        GameOutcome(1, "forfeit"): "+ +- +-- +/- 1f 1-0f 1f-0f 1-0ff 1-f 1-0(f) 1-0def 1-0forfeit w/o wo",
        GameOutcome(0, "forfeit"): "-+ --+ -/+ 0f 0-1f 0f-1f 0-1ff f-1 0-1(f) 0-1def 0-1forfeit forfeit",
        GameOutcome(0, "double forfeit"): "0-0 --- -/- 0f-0f 0-0f 0-0ff f-f",
        UNFINISHED: "* adjourned postponed cancelled abandoned unfinished",
    }.items()
    for spelling in spellings.split()
}


def is_blank(text: str) -> bool:
    return text.strip().translate(_DASHES).lower() in _BLANKS


def parse_outcome(text: str) -> GameOutcome:
    """A result as a word, as the first player's score, or as both players' scores."""
    if is_blank(text):
        return UNFINISHED
    plain = "".join(text.lower().translate(_DASHES).replace(":", "-").split()).lstrip("'")
    plain = plain.replace("1/2", "½").replace("1\N{FRACTION SLASH}2", "½")
    if plain in _OUTCOMES:
        return _OUTCOMES[plain]
    try:
        scores = [parse_number(part) for part in re.split("(?<!e)-", plain)]
    except ValueError:
        scores = []
    match scores:
        case [float(score)] if score in (0, 0.5, 1):
            return GameOutcome(score)
        case [float(one), float(other)]:
            return GameOutcome(one) if one + other == 1 and one in (0, 0.5, 1) else compare(one, other)
    is_percentage = len(scores) == 1 and 10 < (scores[0] or 0) < 100
    hint = ", or for bridge give --column percentage=HEADING" if is_percentage else ""
    raise ValueError(f"{text.strip()[:60]!r} is not a result: write 1, 0.5, 0, 1-0, ½-½ or 0-1{hint}")


def compare(one: float, other: float) -> GameOutcome:
    return GameOutcome(1 if one > other else 0 if one < other else 0.5, None, abs(one - other))


def parse_number(text: str) -> float | None:
    """A number with either decimal mark. None for a blank."""
    if is_blank(text):
        return None
    plain = "".join(text.translate(_DASHES).split()).replace("'", "").replace("’", "").removesuffix("%")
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
    """A rating or a count, where 1,850 and 1.850 have a mark for thousands: neither is ever under 10."""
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
    """A rating in a file of games, where 0 means none, and a mark for a provisional one is dropped."""
    return parse_figure(text.rstrip("?*PpEe ")) or None


def parse_round(text: str) -> int:
    """The first number in "3", "3.1" or "Round 3". A round with a name counts as 0."""
    match = re.search("[0-9]{1,9}", text)
    return int(match[0]) if match else 0


def parse_flag(text: str) -> bool | None:
    plain = text.strip().lower()
    if plain in _YES or plain in _NO:
        return plain in _YES
    if is_blank(plain):
        return None
    raise ValueError(f"{text.strip()[:60]!r} is neither yes nor no")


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
    """Undo the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(tuple("=+-@\t\r")) else text
