"""Derives a player's id: their number without leading zeros, or else their name as first spelled."""

import re
import unicodedata

Spellings = dict[str, str]
"""The first spelling of each name, by its `spelling_key`. The files of one command share it."""

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
)
_NUMBER = re.compile(r"([0-9]+)(?:[.,]0{1,2})?|([0-9]{1,3}(?:[,. '][0-9]{3})+)")
_CODE = re.compile(r"[A-Za-z0-9][\w./#-]{0,99}", re.ASCII)
_SPREADSHEET_NUMBER = re.compile(r"\d(?:\.\d+)?[eE]-?\d\d")
_TEAM_JOINS = re.compile(r"(?<=[^&+/])[&+/](?=[^&+/])|\sand\s")
_SEED = re.compile(r"[(\[](?:\d\d?|Q|WC|LL)[)\]]")
_STRUCK_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe", "þ": "th"})
_PLAIN_MARKS = str.maketrans("’\N{LEFT SINGLE QUOTATION MARK}–\N{HYPHEN}", "''--")


def tidy(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def fold(text: str) -> str:
    """Return a key that ignores letter case, spacing, and the kind of apostrophe or dash."""
    text = tidy(text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS)
    return text.casefold().replace(", ", ",")


def number_of(text: str) -> str | None:
    """Return a membership number's digits, even if a spreadsheet formatted it as an amount.

    Returns None for zero and for free text.
    """
    if match := _NUMBER.fullmatch(tidy(text)):
        return (match[1] or re.sub("[^0-9]", "", match[2])).lstrip("0") or None
    return None


def lettered_id_of(text: str) -> str | None:
    """Return the text if it is a membership code: one word with a digit and a letter, such as GB-0042."""
    text = tidy(text)
    is_code = _CODE.fullmatch(text) and any(map(str.isdigit, text)) and any(map(str.isalpha, text))
    return text if is_code and not _SPREADSHEET_NUMBER.fullmatch(text) else None


def spelling_key(name: str) -> str:
    """Return a key that is equal for all spellings of a name, and for "Ann & Bob" and "Bob & Ann"."""
    key = fold(name)
    return " & ".join(sorted(split_team(key))) if _TEAM_JOINS.search(key) else key


def split_team(text: str) -> list[str]:
    """Split "Ann & Bob", "Ann / Bob", "ann+bob" or "Ann and Bob" into names."""
    return [name.strip() for name in _TEAM_JOINS.split(text)]


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text.translate(_STRUCK_LETTERS))
    return "".join(char for char in letters if not unicodedata.combining(char))


def loose_name(name: str) -> str:
    """Return a key that also ignores accents, punctuation, word order and a seeding such as "(3)"."""
    return " ".join(sorted(_words(_SEED.sub(" ", name))))


def could_be_one_person(name: str, other: str) -> bool:
    """Whether each word of the shorter name begins a word of the other, as with "A. Lee" and "Lee, Ann"."""
    fewer, more = sorted((_words(name), _words(other)), key=len)
    return all(any(word.startswith(full) or full.startswith(word) for full in more) for word in fewer)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", without_accents(fold(name)).replace("'", ""))


def player_named(name: str, spellings: Spellings) -> str:
    return number_of(name) or spellings.setdefault(spelling_key(name), tidy(name))
