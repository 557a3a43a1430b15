"""Finds players by the words of their ids and names. The "names" board has an entry for each such word."""

from collections.abc import Iterable

from gradewire.engine.state.search import club_term, search_words
from gradewire.queries import limits
from gradewire.queries.snapshot import Snapshot
from gradewire.queries.view import Player

_Range = tuple[bytes, bytes]

_NO_APOSTROPHES = str.maketrans("", "", "'’")


def find(snapshot: Snapshot, text: str) -> list[Player]:
    """The players whose id or name has every word of the text, private ones too. See `has_words`."""
    words = _words_asked(text)
    if not words:
        return []
    key = snapshot.tables.board_key("names")
    choices = [_ranges_for(word) for word in words]
    sizes = iter(snapshot.run([("ZLEXCOUNT", key, *span) for ranges in choices for span in ranges]))
    totals = [sum(next(sizes) for _ in ranges) for ranges in choices]
    rarest = choices[totals.index(min(totals))]
    ids = [id_ for some in _ids_in(snapshot, rarest, limits.SEARCH_MATCHES) for id_ in some]
    players = snapshot.view.players(dict.fromkeys(ids[: limits.SEARCH_MATCHES]))
    return [player for player in players if has_words(text, player.id, player.profile.name or "")]


def club_members(snapshot: Snapshot, club: str, most: int) -> list[str]:
    """The ids of a club's players, private and ungraded ones too."""
    return _ids_in(snapshot, [_exactly(club_term(club))], most)[0]


def has_words(text: str, *names: str) -> bool:
    """Whether each word of a text starts a word of one of the names, whatever their case and accents.

    It may run on into the words that follow, so that "obrien" is in "O'Brien".
    """
    runs = ["".join(words[start:]) for words in map(search_words, names) for start in range(len(words))]
    return all(any(run.startswith(word) for run in runs) for word in _words_asked(text))


def _words_asked(text: str) -> list[str]:
    return search_words(text.translate(_NO_APOSTROPHES))


def _ranges_for(word: str) -> list[_Range]:
    """The entries that start with a word, and those whose own word is a first part of it."""
    starting = b"[" + word.encode(), b"(" + word.encode() + b"\xff"
    return [starting, *(_exactly(word[:end]) for end in range(len(word) - 1, 0, -1))]


def _exactly(word: str) -> _Range:
    return b"[" + word.encode() + b"\0", b"(" + word.encode() + b"\1"


def _ids_in(snapshot: Snapshot, ranges: Iterable[_Range], most: int) -> list[list[str]]:
    key = snapshot.tables.board_key("names")
    replies = snapshot.run([("ZRANGEBYLEX", key, *span, "LIMIT", 0, most) for span in ranges])
    return [[entry.decode().partition("\0")[2] for entry in entries] for entries in replies]
