"""The entries of the "names" board: a word of a player's id or name, a NUL, and the id."""

import re
import unicodedata

_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 8
_WORD_CHARS = 32
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})


def search_words(text: str) -> list[str]:
    """The first words of a text, as the board keeps them."""
    return [word[:_WORD_CHARS] for word in plain_words(text)[:_MOST_WORDS]]


def plain_words(text: str) -> list[str]:
    """The words of a text, without case or accents."""
    text = text.casefold()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return _WORD.findall(text)


def search_entries(player: str, name: str | None) -> set[str]:
    words = search_words(player) + (search_words(name) if name else [])
    return {f"{word}\0{player}" for word in words}
