"""Who a player is: their number without leading zeros, or else their name as first spelled."""

import re
import unicodedata

Spellings = dict[str, str]
"""The first spelling of each name, by its folded form. The files of one command share it."""

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ud800-\udfff]")
_NUMBER = re.compile(r"([0-9]+)(?:[.,]0{1,2})?|([0-9]{1,3}(?:[,. '][0-9]{3})+)")
_PLAIN_MARKS = str.maketrans("’\N{LEFT SINGLE QUOTATION MARK}–\N{HYPHEN}", "''--")


def tidy(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def fold(text: str) -> str:
    """The same for spellings that differ only in letter case, spacing or the kind of apostrophe or dash."""
    text = tidy(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS)
    return text.casefold().replace(", ", ",")


def number_of(text: str) -> str | None:
    """A membership number, even one that a spreadsheet took for an amount. Zero and free text are none."""
    if match := _NUMBER.fullmatch(tidy(text)):
        return (match[1] or re.sub("[^0-9]", "", match[2])).lstrip("0") or None
    return None


def player_named(name: str, spellings: Spellings) -> str:
    return number_of(name) or spellings.setdefault(fold(name), tidy(name))
