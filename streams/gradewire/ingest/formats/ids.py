"""Ids for files and results that carry none. They never depend on a score, a line number or a file's bytes.

They are stored for good: a change to how one is made would count every file that is sent again twice.
"""

import re
from array import array
from hashlib import blake2b
from pathlib import PurePath

from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.players import fold

_new_hasher = blake2b(digest_size=8).copy  # Faster than making one.
_MADE_SOURCE = re.compile("file-[0-9a-f]{16}")


def digest(*parts: object) -> str:
    text = "\n".join(fold(str(part or "")) for part in parts)
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def stem(file: OpenFile) -> str:
    """The file's name without its folder and endings: the last resort for telling files apart."""
    return PurePath(PurePath(file.name).name.removesuffix(".gz")).stem


def session_id(date: str | None, *parts: object) -> str:
    return f"{date[:10] if date else 'undated'}-{digest(date, *parts)[:10]}"


def numbered(id_: str, place: int) -> str:
    """For the sessions of one file that would share an id."""
    return id_ if place == 1 else f"{id_}.{place}"


def source_from(*parts: object) -> str:
    return f"file-{digest(*parts)}"


def name_source(file: OpenFile, *parts: object) -> str:
    """Give a file of games its source, from what identifies it."""
    file.source = file.options.id or source_from(*parts)
    return file.source


def game_key(scope: str, when: str, event_key: str, round_number: int, key_a: str, key_b: str) -> str:
    """What names a game in a sheet. `when` is the file's source if the game has no date."""
    return f"{scope}\n{when}\n{event_key}\n{round_number}\n{key_a}\n{key_b}"


def scope_of(file: OpenFile) -> str:
    """What sets this file's games apart from all others: an --id that the sender made up."""
    given = file.options.id or ""
    return "" if _MADE_SOURCE.fullmatch(given) else given


def scoped_id(scope: str, own_id: str) -> str:
    """The id of a result to which its sheet gives one."""
    return f"{scope}:{own_id}" if scope else own_id


class GameIds:
    """Makes a game's id from what names it, and numbers the rematches that would share one.

    Files mostly run in date order, so a day that has been left is packed into 8 bytes a game.
    """

    def __init__(self) -> None:
        self._day = ""
        self._today: dict[str, int] = {}
        self._packed: dict[str, array[int]] = {}
        self._revisited: dict[str, dict[str, int]] = {}

    def make(self, day: str, key: str) -> str:
        if day != self._day:
            self._turn_to(day)
        hasher = _new_hasher()
        hasher.update(key.encode())
        id_, today = hasher.hexdigest(), self._today
        if id_ not in today:
            today[id_] = 1
            return id_
        today[id_] += 1
        return f"{id_}-{today[id_]}"

    def _turn_to(self, day: str) -> None:
        if self._day not in self._revisited:
            ids = "".join([id_ * times for id_, times in self._today.items()])
            self._packed[self._day] = array("Q", bytes.fromhex(ids))
        self._day = day
        if day in self._packed:
            counts = self._revisited[day] = {}
            for id_ in self._packed.pop(day).tobytes().hex(" ", 8).split():
                counts[id_] = counts.get(id_, 0) + 1
        self._today = self._revisited.get(day, {})
