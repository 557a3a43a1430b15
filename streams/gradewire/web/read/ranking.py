"""Leaderboards, ranks and search, from the sorted sets that the engine keeps."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files

from msgspec import json

from gradewire.engine.grades import from_json
from gradewire.engine.state import keys
from gradewire.engine.state.players import field_of
from gradewire.engine.state.search import search_words
from gradewire.queries.view import Player, PoolView
from gradewire.store.connection import Command
from gradewire.store.reader import PoolTables
from gradewire.web import limits
from gradewire.web.problems import NotFound
from gradewire.web.read.answers import Among, Ranked, Slice
from gradewire.web.read.sight import Sight

_SCRIPT = files(__package__).joinpath("board.lua").read_text(encoding="utf-8")
_FIELD_PREFIX = field_of("")


@dataclass(frozen=True)
class Filters:
    """They choose rows. A rank stays the player's place in the whole pool."""

    min_grade: float | None = None
    max_grade: float | None = None
    club: str | None = None
    played_since: int | None = None

    @property
    def need_a_scan(self) -> bool:
        return self.club is not None or self.played_since is not None

    def admit(self, view: PoolView, player: Player) -> bool:
        if self.club is not None and (player.profile.club or "").casefold() != self.club.casefold():
            return False
        return self.played_since is None or _has_played(view, player, self.played_since)


_NO_FILTERS = Filters()


class Ranking:
    def __init__(self, tables: PoolTables, heads_key: str, view: PoolView, sight: Sight) -> None:
        self._heads_key = heads_key
        self._tables = tables
        self._view = view
        self._sight = sight

    def size(self, among: Among) -> int:
        return sum(self._tables.run([("ZCARD", key) for key in self._keys(among)]))

    def page(
        self, among: Among = "official", limit: int = 50, offset: int = 0, filters: Filters = _NO_FILTERS
    ) -> Slice[Ranked]:
        """A scan gives no `total`, and may give a short page with a `next`."""
        if not filters.need_a_scan:
            return self._answer(among, self._window(among, offset, limit, filters))
        found: dict[str, Ranked] = {}
        at, more = offset, True
        while more and at < offset + limits.SCANNED_ROWS:
            window = self._window(among, at, limits.PAGE_ROWS, filters)
            for rank, player in window.items:
                if filters.admit(self._view, player):
                    if len(found) == limit:
                        return Slice(list(found.values()), at, offset=offset)
                    found.setdefault(player.id, self._ranked(among, player, rank))
                at += 1
            more = window.next is not None
        return Slice(list(found.values()), at if more else None, offset=offset)

    def around(self, player: str, among: Among = "official", limit: int = 11) -> Slice[Ranked]:
        return self._answer(among, self._window(among, 0, limit, _NO_FILTERS, player))

    def players(self, ids: Collection[str], among: Among | None = None) -> list[Ranked]:
        """Those with a grade. By default it is the current one, and its status chooses the board."""
        return self._rank(self._sight.players(dict.fromkeys(ids)), among)

    def player(self, id_: str, among: Among | None = None) -> Ranked:
        if found := self.players([id_], among):
            return found[0]
        known = self._sight.players([id_])
        if known and known[0].merged_into:
            raise NotFound(f"player {id_!r} is merged into {self._view.identity(id_)!r}")
        raise self._no_grade(id_, among)

    def search(
        self, text: str, among: Among | None = None, limit: int = 50, offset: int = 0
    ) -> Slice[Ranked]:
        """Players with a word of their id or name that starts with each word of the text, highest first."""
        words = search_words(text)
        graded = [
            (-from_json(grade).grade, player.id, player)
            for player in self._sight.players(self._candidates(words))
            if _matches(player, words) and (grade := self._sight.grade_json(player, among or "all"))
        ]
        chosen = Slice.of([player for *_, player in sorted(graded)], limit, offset)
        return Slice(self._rank(chosen.items, among), chosen.next, chosen.total, offset)

    def scan(self, position: bytes) -> tuple[bytes | None, list[str]]:
        """Where to go on from, and some ids, not censored. A scan from "0" meets everyone at least once."""
        command = "HSCAN", self._heads_key, position, "MATCH", _FIELD_PREFIX + b"*", "COUNT", limits.PAGE_ROWS
        ((following, flat),) = self._tables.run([command])
        return None if following == b"0" else following, self._learn(flat[::2], flat[1::2])

    def _candidates(self, words: list[str]) -> set[str]:
        """The players under the rarest word."""
        if not words:
            return set()
        key = self._tables.board_key("names")
        spans = [(b"[" + word.encode(), b"(" + word.encode() + b"\xff") for word in words]
        counts = self._tables.run([("ZLEXCOUNT", key, *span) for span in spans])
        span = spans[counts.index(min(counts))]
        (entries,) = self._tables.run([("ZRANGEBYLEX", key, *span, "LIMIT", 0, limits.SEARCH_MATCHES)])
        return {entry.decode().partition("\0")[2] for entry in entries}

    def _rank(self, players: list[Player], among: Among | None) -> list[Ranked]:
        rows = [
            self._ranked(among or ("all" if player.provisional_json else "official"), player, 1)
            for player in players
            if self._sight.grade_json(player, among or "all")
        ]
        asked = [(row, key) for row in rows for key in self._keys(row.ranked_among)]
        counts = self._tables.run([("ZCOUNT", key, f"({row.grade!r}", "+inf") for row, key in asked])
        for (row, _), count in zip(asked, counts, strict=True):
            row.rank += count
        return rows

    def _window(
        self, among: Among, offset: int, count: int, filters: Filters, centre: str | None = None
    ) -> Slice[tuple[int, Player]]:
        """Ranks and players, in work that does not grow with the pool."""
        named = [self._heads_key, *self._keys(among)]
        low = "-inf" if filters.min_grade is None else repr(filters.min_grade)
        high = "+inf" if filters.max_grade is None else repr(filters.max_grade)
        call: Command = ("EVAL_RO", _SCRIPT, len(named), *named, offset, count, low, high, _FIELD_PREFIX)
        (reply,) = self._tables.run([call if centre is None else (*call, centre)])
        if reply is None:
            raise self._no_grade(centre or "", among)
        offset, total, places, fields, *heads = reply
        if not fields:
            return Slice([], None, total, offset)
        players = self._view.players(self._learn(fields, heads[0]))
        grades = [from_json(self._sight.grade_json(player, among) or b"").grade for player in players]
        end = offset + len(players)
        rows = list(zip(shared_ranks(grades, *places), players, strict=True))
        return Slice(rows, end if end < total else None, total, offset)

    def _learn(self, fields: list[bytes], heads: list[bytes]) -> list[str]:
        """Give the view these heads in place of any that it has read."""
        self._view.pool_state.rows.learn((self._view.name, "heads", fields), heads)
        ids = [field.removeprefix(_FIELD_PREFIX).decode() for field in fields]
        for id_ in ids:
            self._view.pool_state.players.heads.pop(id_, None)
        return ids

    def _answer(self, among: Among, window: Slice[tuple[int, Player]]) -> Slice[Ranked]:
        rows = [self._ranked(among, player, rank) for rank, player in window.items]
        return Slice(rows, window.next, window.total, window.offset)

    def _ranked(self, among: Among, player: Player, rank: int) -> Ranked:
        return ranked(self._sight.grade_json(player, among) or b"", rank, self._sight.among(among), player)

    def _keys(self, among: Among) -> list[str]:
        return [self._tables.board_key(board) for board in self._sight.boards(among)]

    def _no_grade(self, player: str, among: Among | None) -> NotFound:
        what = "official grade" if self._sight.among(among or "all") == "official" else "grade"
        return NotFound(f"pool {self._view.name} has no {what} for player {player!r}")


def shared_ranks(grades: list[float], start: int, higher: int) -> list[int]:
    """For rows from the place `start` on, where `higher` players outrank the first."""
    ranks: list[int] = []
    for index, grade in enumerate(grades):
        ranks.append(
            higher + 1 if not index else ranks[-1] if grade == grades[index - 1] else start + index + 1
        )
    return ranks


def ranked(grade: bytes, rank: int, among: Among, player: Player | None) -> Ranked:
    name, club = (player.profile.name, player.profile.club) if player else (None, None)
    more = {"rank": rank, "ranked_among": among, "name": name, "club": club}
    return Ranked.model_validate(json.decode(grade) | more)


def _has_played(view: PoolView, player: Player, since: int) -> bool:
    if player.last_played is None or player.last_played < since:
        return False
    if not view.pool_state.rulebook.base.closes_together:
        return True
    rows = view.pool_state.timelines.rows(view.pool_state.players.head(player.id), keys.first_at(since))
    return any(keys.unpack(key)[1] is not None for key, _ in rows)  # A season's close is no play.


def _matches(player: Player, words: list[str]) -> bool:
    own = search_words(player.id) + search_words(player.profile.name or "")
    return all(any(one.startswith(word) for one in own) for word in words)
