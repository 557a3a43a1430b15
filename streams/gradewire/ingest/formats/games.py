"""Helpers for the readers of games: players, ids, the file's source, and unrated games."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.ids import GameIds, name_source, scope_of, stem
from gradewire.ingest.formats.items import FileItem, FileWarning, NotGraded, ParsedEvent
from gradewire.ingest.formats.outcomes import PENALTY
from gradewire.ingest.formats.players import fold, lettered_id_of, number_of, player_named, tidy
from gradewire.ingest.formats.values import Memo, unguarded

_BYES = {"bye", "(bye)", "-bye-", "spielfrei", "freilos", "exempt", "not paired"}
_UNKNOWN = {"", "?", "??", "-", "nn", "n.n.", "n. n.", "unknown", "anonymous"}


class Competitor(Struct, frozen=True, gc=False):
    """One side of a game: a player, or a team of them."""

    player: str
    key: str
    """The text that game ids are derived from. It ignores letter case and spacing."""
    name: str
    absent: str | None = None
    """"bye" or "unknown player" if there is nobody to rate. Otherwise None."""
    members: tuple[str, ...] = ()
    """The players of a team whose members are rated individually."""

    @property
    def players(self) -> list[str]:
        return list(self.members or [self.player])


class GameBuilder:
    """Keeps track of one file's players and ids while its games are read."""

    def __init__(self, file: OpenFile) -> None:
        file.kind = "games"
        self.file = file
        self.named = Memo(self._named)
        self.make_id = GameIds().make
        self.scope = scope_of(file)
        self.introductions: list[ParsedEvent] = []
        """Player events that have yet to be yielded."""
        self._numbered: dict[str, Competitor] = {}
        self._introduced: set[tuple[str, str]] = set()
        self._warned_of_no_date = self._warned_of_ditto = False

    def side(self, line: int, name: str, number: str, born: int | None = None) -> Competitor:
        """Return the competitor with this name and optional member id.

        Once a name has appeared with an id, the name alone means the same player.
        """
        named = self.named[name]
        if named.absent == "bye":
            return named
        side = self._numbered.get(named.key, named)
        if number and (player := number_of(number)):
            side = Competitor(player, player, player if named.absent else named.name)
        elif number and (code := lettered_id_of(number)):
            # Stored game ids were derived from such a player's name, so the key must stay the name.
            player = player_named(code, self.file.spellings)
            side = (
                Competitor(player, fold(code), player)
                if named.absent
                else Competitor(player, side.key, named.name)
            )
        if side.player != named.player and not named.absent:
            self._numbered[named.key] = side
        has_new_details = born or (side.player != named.player and not named.absent)
        if has_new_details and not side.absent and (side.player, named.key) not in self._introduced:
            self._introduced.add((side.player, named.key))
            known_as = None if named.absent else named.player
            event = self.file.event(line, "player", player=side.player, name=known_as, born=born)
            self.introductions.append(event)
        return side

    def introduce(self) -> list[ParsedEvent]:
        """Return the pending player events, and clear the list."""
        events, self.introductions = self.introductions, []
        return events

    def begin(self, when: str | None, event: str, *sides: Competitor) -> str:
        """Give the file its source, if this is its first game. Returns the source."""
        keys = sorted(side.key for side in sides)
        return self.file.source or name_source(self.file, when or stem(self.file), event, *keys)

    def undated(self, line: int) -> Iterator[FileWarning]:
        if not self._warned_of_no_date:
            self._warned_of_no_date = True
            text = "games with no date count as played when they are sent, unless the file is given a date"
            yield FileWarning(line, text, needs="date")

    def possible_ditto(self, line: int) -> Iterator[FileWarning]:
        """Warn, once for the file, that a blank date below a dated row has taken the file's date."""
        if not self._warned_of_ditto:
            self._warned_of_ditto = True
            yield FileWarning(
                line,
                "a blank cell does not repeat the date above it, so this row and any others with no date "
                "take the date given for the file: if they were played on other days, fill in their dates",
            )

    def _named(self, name: str) -> Competitor:
        key = fold(name)
        if key in _BYES or key in _UNKNOWN:
            return Competitor(tidy(name), key, tidy(name), "bye" if key in _BYES else "unknown player")
        name = unguarded(name)
        player = player_named(name, self.file.spellings)
        return Competitor(player, number_of(name) or fold(name), player)


def team_of(members: Sequence[Competitor]) -> Competitor:
    """Combine players into one side. Empty cells are ignored, as for a singles game in a sheet of doubles."""
    present = [member for member in members if member.key not in ("", "-")] or members[:1]
    if len(present) == 1:
        return present[0]
    name = " & ".join(member.name for member in present)
    key = " & ".join(sorted(member.key for member in present))
    absent = next((member.absent for member in present if member.absent), None)
    return Competitor(name, key, name, absent, tuple(member.player for member in present))


def unpaired(line: int, a: Competitor, b: Competitor) -> NotGraded:
    if "bye" in (a.absent, b.absent):
        return NotGraded(line, "bye", f"{b.name if a.absent else a.name} had a bye")
    return NotGraded(line, "unknown player", f"{a.name or '?'} v {b.name or '?'}: a player is not named")


def unrated(event: ParsedEvent, why: str, a: Competitor, b: Competitor) -> Iterator[FileItem]:
    """Yield the items for a game that does not count. The game is still sent, so that it can be looked up."""
    yield ParsedEvent(event.line, event.fields | {"rated": False, "reason": why})
    yield NotGraded(event.line, why, f"{a.name} v {b.name}: {why}", event.fields["id"])
    if why == PENALTY:
        text = "the two scores do not add up to 1, as after a penalty, so the game is not rated"
        yield FileWarning(event.line, f"{a.name} v {b.name}: {text}")
