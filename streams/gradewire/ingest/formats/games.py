"""What the readers of games share: players, ids, the file's source, and games that do not count."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.ids import GameIds, name_source, scope_of, stem
from gradewire.ingest.formats.items import FileItem, FileWarning, NotGraded, ParsedEvent
from gradewire.ingest.formats.players import fold, number_of, player_named, tidy
from gradewire.ingest.formats.values import Memo, unguarded

_BYES = {"bye", "(bye)", "-bye-", "spielfrei", "freilos", "exempt", "not paired"}
_UNKNOWN = {"", "?", "??", "-", "nn", "n.n.", "n. n.", "unknown", "anonymous"}


class Competitor(Struct, frozen=True, gc=False):
    player: str
    key: str
    """What goes into a game's id: the same for every spelling."""
    name: str
    absent: str | None = None
    """Why this is nobody to rate."""


class GameBuilder:
    def __init__(self, file: OpenFile) -> None:
        file.kind = "games"
        self.file = file
        self.named = Memo(self._named)
        self.make_id = GameIds().make
        self.scope = scope_of(file)
        self.introductions: list[ParsedEvent] = []
        """Player events that have yet to be yielded."""
        self._numbered: dict[str, Competitor] = {}
        self._introduced: set[str] = set()
        self._warned_of_no_date = False

    def side(self, line: int, name: str, number: str, born: int | None = None) -> Competitor:
        """A player who may have a number. Once they have shown one, their name alone means the same."""
        named = self.named[name]
        if named.absent == "bye":
            return named
        if number and (player := number_of(number)):
            side = Competitor(player, player, player if named.absent else named.name)
            if not named.absent:
                self._numbered[named.key] = side
        else:
            side = self._numbered.get(named.key, named)
        if (born or side.player != named.player) and not side.absent and side.player not in self._introduced:
            self._introduced.add(side.player)
            known_as = None if named.absent else named.player
            if known_as or born:
                self.introductions.append(
                    self.file.event(line, "player", player=side.player, name=known_as, born=born)
                )
        return side

    def introduce(self) -> list[ParsedEvent]:
        events, self.introductions = self.introductions, []
        return events

    def begin(self, when: str | None, event: str, a: Competitor, b: Competitor) -> str:
        """The file's source, which its first game gives it."""
        if self.file.source is None:
            name_source(self.file, when or stem(self.file), event, *sorted([a.key, b.key]))
        return self.file.source or ""

    def undated(self, line: int) -> Iterator[FileWarning]:
        if not self._warned_of_no_date:
            self._warned_of_no_date = True
            yield FileWarning(
                line, "games with no date count as played when they are sent: --date gives them one"
            )

    def _named(self, name: str) -> Competitor:
        key = fold(name)
        if key in _BYES or key in _UNKNOWN:
            return Competitor(tidy(name), key, tidy(name), "bye" if key in _BYES else "unknown player")
        player = player_named(unguarded(name), self.file.spellings)
        return Competitor(player, fold(player), player)


def unpaired(line: int, a: Competitor, b: Competitor) -> NotGraded:
    if "bye" in (a.absent, b.absent):
        return NotGraded(line, "bye", f"{b.name if a.absent else a.name} had a bye")
    return NotGraded(line, "unknown player", f"{a.name or '?'} v {b.name or '?'}: a player is not named")


def unrated(line: int, fields: dict[str, Any], why: str, a: Competitor, b: Competitor) -> Iterator[FileItem]:
    """A game that does not count is sent all the same, so that its fate can be looked up."""
    yield ParsedEvent(line, fields | {"rated": False, "reason": why})
    yield NotGraded(line, why, f"{a.name} v {b.name}: {why}", fields["id"])
