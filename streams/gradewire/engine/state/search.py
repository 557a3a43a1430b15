"""The entries of the "names" board: a term, a NUL, and a player's id.

A term is a word of the player's id or name, or stands for the player's club.
"""

import re
import unicodedata
from hashlib import blake2b

from gradewire.engine.state.schema import Profile

_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 8
_WORD_CHARS = 32
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})


def search_words(text: str) -> list[str]:
    """Return the first few words of a text, in the form in which the board stores them."""
    return [word[:_WORD_CHARS] for word in plain_words(text)[:_MOST_WORDS]]


def plain_words(text: str) -> list[str]:
    """Return the words of a text, without case or accents."""
    text = text.casefold()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return _WORD.findall(text)


def club_term(club: str) -> str:
    """Return the search term for a club: a hash that ignores case. The "#" keeps it apart from any word."""
    return "#" + blake2b(club.casefold().encode(errors="replace"), digest_size=8).hexdigest()


def search_entries(player: str, profile: Profile | None) -> set[str]:
    terms = search_words(player)
    if profile and profile.name:
        terms += search_words(profile.name)
    if profile and profile.club:
        terms.append(club_term(profile.club))
    return {f"{term}\0{player}" for term in terms}
