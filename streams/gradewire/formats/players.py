"""Who a player is: their number without leading zeros, or else their name as first spelled."""

import re
import unicodedata

Spellings = dict[str, str]
"""The first spelling of each name, by its folded form. The files of one command share it."""

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\xad]")
_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0)?")


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def fold(text: str) -> str:
    """The same for spellings that differ only in letter case, spacing or the kind of apostrophe."""
    return tidy(text).casefold().replace(", ", ",").replace("’", "'")


def number_of(text: str) -> str | None:
    """A membership number. Blanks, zeros and free text are none."""
    match = _NUMBER.fullmatch(tidy(text))
    return match[1] if match and match[1] != "0" else None


def player_named(name: str, spellings: Spellings) -> str:
    return number_of(name) or spellings.setdefault(fold(name), tidy(name))
