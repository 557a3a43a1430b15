"""Generates ids for files and results that have none.

An id never depends on a score, a line number or a file's bytes. Ids are stored permanently, so the way they
are derived must not change: a file that was sent again would count twice.
"""

import re
from array import array
from hashlib import blake2b
from pathlib import PurePath

from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.players import fold

_new_hasher = blake2b(digest_size=8).copy  # Copying a hasher is faster than creating one.
_MADE_SOURCE = re.compile("file-[0-9a-f]{16}")


def digest(*parts: object) -> str:
    text = "\n".join(fold(str(part or "")) for part in parts)
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def stem(file: OpenFile) -> str:
    """Return the file's name without its folder and extensions.

    It is the last resort for telling files apart.
    """
    return PurePath(PurePath(file.name).name.removesuffix(".gz")).stem


def session_id(date: str | None, *parts: object) -> str:
    return f"{date[:10] if date else 'undated'}-{digest(date, *parts)[:10]}"


def numbered(id_: str, place: int) -> str:
    """Add ".2", ".3" and so on to an id that several sessions of one file would otherwise share."""
    return id_ if place == 1 else f"{id_}.{place}"


def source_from(*parts: object) -> str:
    return f"file-{digest(*parts)}"


def name_source(file: OpenFile, *parts: object) -> str:
    """Set and return the file's source: the sender's --id, or else a hash of `parts`."""
    file.source = file.options.id or source_from(*parts)
    return file.source


def game_key(scope: str, when: str, event_key: str, round_number: int, key_a: str, key_b: str) -> str:
    """Return the text that a sheet game's id is derived from.

    `when` is the file's source if there is no date.
    """
    return f"{scope}\n{when}\n{event_key}\n{round_number}\n{key_a}\n{key_b}"


def scope_of(file: OpenFile) -> str:
    """Return the sender's own --id, which keeps this file's game ids apart from other files', or ""."""
    given = file.options.id or ""
    return "" if _MADE_SOURCE.fullmatch(given) else given


def scoped_id(scope: str, own_id: str) -> str:
    """Return the id for a result that has its own id in the sheet, prefixed by any scope."""
    return f"{scope}:{own_id}" if scope else own_id


class GameIds:
    """Derives a game's id from its key, and numbers the rematches that would otherwise share an id.

    Most files are in date order. So to save memory, the ids of earlier days are packed into 8 bytes a game.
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
