"""Leaderboards and ranks, from the sorted sets that the engine keeps.

A row is the grade's JSON as it was published, with its rank spliced in, so that the API can send it unparsed.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib.resources import files
from operator import attrgetter

from msgspec import json

from gradewire.engine.grades import from_json
from gradewire.engine.state.players import field_of
from gradewire.queries import limits, search
from gradewire.queries.answers import Among, Paged, Ranked
from gradewire.queries.errors import BadQuery, NotFound
from gradewire.queries.privacy import Privacy
from gradewire.queries.snapshot import Snapshot
from gradewire.queries.view import Player, PoolView
from gradewire.store.connection import Command

RankedJson = bytes
"""An `answers.Ranked`, as JSON."""

_BOARD_SCRIPT = files(__package__).joinpath("board.lua").read_bytes()
_RANKS_SCRIPT = files(__package__).joinpath("ranks.lua").read_bytes()
_FIELD_PREFIX = field_of("")
_SCORES_A_TRIP = 5_000


@dataclass(frozen=True)
class Filters:
    """Which rows of a leaderboard to show. A rank is still the player's place in the whole pool."""

    min_grade: float | None = None
    max_grade: float | None = None
    club: str | None = None
    played_since: int | None = None
    this_season: bool = False

    @property
    def need_a_scan(self) -> bool:
        return self.club is not None or self.played_since is not None or self.this_season

    def admit_grade(self, grade: float) -> bool:
        is_too_low = self.min_grade is not None and grade < self.min_grade
        return not is_too_low and (self.max_grade is None or grade <= self.max_grade)

    def admit(self, view: PoolView, player: Player) -> bool:
        if self.club is not None and (player.profile.club or "").casefold() != self.club.casefold():
            return False
        if self.this_season and not view.has_played_since(player.id, view.season_start):
            return False
        return self.played_since is None or view.has_played_since(player.id, self.played_since)


NO_FILTERS = Filters()


class Ranking:
    def __init__(self, snapshot: Snapshot, privacy: Privacy) -> None:
        self._snapshot = snapshot
        self._privacy = privacy
        self._heads_key = snapshot.tables.table_key("heads")

    def sizes(self) -> dict[Among, int]:
        """How many players the viewer finds on each leaderboard."""
        keys = [*self._keys("all"), *self._keys("official")]
        counts = self._snapshot.run([("ZCARD", key) for key in keys])
        everyone, official = sum(counts[: len(keys) // 2]), sum(counts[len(keys) // 2 :])
        return {"all": everyone if self._privacy.sees_provisional else official, "official": official}

    def page(
        self, among: Among = "official", limit: int = 50, offset: int = 0, filters: Filters = NO_FILTERS
    ) -> Paged[RankedJson]:
        """With a filter that needs a scan, the page has no `total`, and may be short but have a `next`."""
        if filters.club is not None and (members := self._club_members(among, filters.club)) is not None:
            return self._club_page(among, members, limit, offset, filters)
        if not filters.need_a_scan:
            return self._as_rows(among, self._window(among, offset, limit, filters))
        found: dict[str, tuple[int, Player]] = {}
        at, more = offset, True
        while more and at < offset + limits.SCANNED_ROWS:
            window = self._window(among, at, limits.PAGE_ROWS, filters)
            for rank, player in window.items:
                if filters.admit(self._snapshot.view, player):
                    if len(found) == limit:
                        return self._as_rows(among, Paged(list(found.values()), at, offset=offset))
                    found.setdefault(player.id, (rank, player))
                at += 1
            more = window.next is not None
        return self._as_rows(among, Paged(list(found.values()), at if more else None, offset=offset))

    def around(
        self, player: str, among: Among = "official", limit: int = 11, club: str | None = None
    ) -> Paged[RankedJson]:
        """The rows on either side of a player, on the whole leaderboard or within a club."""
        if club is None:
            return self._as_rows(among, self._window(among, 0, limit, NO_FILTERS, player))
        members = self._club_members(among, club)
        if members is None:
            raise BadQuery(
                f"around needs a club that has a name, and at most {limits.CLUB_MEMBERS:,} players"
            )
        if player not in members:
            raise NotFound(f"player {player!r} is not on the leaderboard of club {club!r}")
        start = max(0, min(list(members).index(player) - limit // 2, len(members) - limit))
        return self._club_page(among, members, limit, start, NO_FILTERS)

    def players(self, ids: Collection[str], among: Among | None = None) -> list[RankedJson]:
        """Rows for the given players who have a grade.

        By default each row has the player's current grade, ranked on the leaderboard for that grade's status.
        """
        ids = list(dict.fromkeys(ids))
        keys = [self._heads_key, *self._keys("all"), *self._keys("official")]
        (replies,) = self._snapshot.run([("EVAL_RO", _RANKS_SCRIPT, len(keys), *keys, _FIELD_PREFIX, *ids)])
        players = self._snapshot.view.players_from(ids, [head for head, _, _ in replies])
        hidden = self._privacy.hidden(ids)
        ranks = dict(zip(ids, replies, strict=True))
        rows = []
        for player in players:
            board = self._privacy.among(among or ("all" if player.provisional_json else "official"))
            if player.id not in hidden and (grade := self._privacy.grade_json(player, board)):
                _, among_all, among_official = ranks[player.id]
                rank, lower, size = among_all if board == "all" else among_official
                row = ranked_json(self._snapshot.view.aged(player, grade), rank, board, player)
                rows.append(_with_fields(row, percentile=100 * lower / size if rank else None))
        return self._privacy.ids.in_json(rows)

    def player(self, id_: str, among: Among | None = None) -> RankedJson:
        if found := self.players([id_], among):
            return found[0]
        known = self._privacy.players([id_])
        if known and known[0].merged_into:
            raise NotFound(f"player {id_!r} is merged into {self._snapshot.view.identity(id_)!r}")
        raise self._no_grade(id_, among or "all")

    def search(
        self, text: str, among: Among | None = None, limit: int = 50, offset: int = 0
    ) -> Paged[RankedJson]:
        """The players that `search.find` gives, highest first."""
        found = self._privacy.players([player.id for player in search.find(self._snapshot, text)])
        graded = [
            (-from_json(grade).grade, player.id)
            for player in found
            if (grade := self._privacy.grade_json(player, among or "all"))
        ]
        chosen = Paged.of([id_ for _, id_ in sorted(graded)], limit, offset)
        return chosen.with_items(self.players(chosen.items, among))

    def leaders(self, count: int, filters: Filters = NO_FILTERS) -> Paged[Player]:
        """The first players on everyone's leaderboard, within the filters' range of grades."""
        players: dict[str, Player] = {}
        for offset in range(0, count, limits.PAGE_ROWS):
            window = self._window("all", offset, min(limits.PAGE_ROWS, count - offset), filters)
            players |= {player.id: player for _, player in window.items}
            if window.next is None:
                break
        return Paged(list(players.values()), window.next, window.total)

    def scan(self, position: bytes) -> tuple[bytes | None, list[str]]:
        """One step of a scan of all players, private ones too: the next position, and some ids.

        Start from b"0". The next position is None at the end. An id may come more than once.
        """
        command = "HSCAN", self._heads_key, position, "MATCH", _FIELD_PREFIX + b"*", "COUNT", limits.PAGE_ROWS
        ((following, flat),) = self._snapshot.run([command])
        players = self._snapshot.view.players_from(_ids_of(flat[::2]), flat[1::2])
        return None if following == b"0" else following, [player.id for player in players]

    def _club_members(self, among: Among, club: str) -> dict[str, float] | None:
        """A club's players on a leaderboard, with their grades, highest first. None for too large a club."""
        ids = search.club_members(self._snapshot, club, limits.CLUB_MEMBERS + 1)
        if not club or len(ids) > limits.CLUB_MEMBERS:  # The players who have no club are not indexed.
            return None
        keys, rows = self._keys(self._privacy.among(among)), []
        for start in range(0, len(ids), _SCORES_A_TRIP):
            some = ids[start : start + _SCORES_A_TRIP]
            for board, scores in enumerate(self._snapshot.run([("ZMSCORE", key, *some) for key in keys])):
                rows += [
                    (float(score), -board, id_)
                    for id_, score in zip(some, scores, strict=True)
                    if score is not None
                ]
        rows.sort(reverse=True)  # Equal grades come in the same order as on the whole leaderboard.
        return {id_: grade for grade, _, id_ in rows}

    def _club_page(
        self, among: Among, members: dict[str, float], limit: int, offset: int, filters: Filters
    ) -> Paged[RankedJson]:
        """The other filters choose among the club's rows, and leave each `club_rank` as it is."""
        club_ranks = dict(zip(members, shared_ranks(list(members.values())), strict=True))
        ids = [id_ for id_, grade in members.items() if filters.admit_grade(grade)]
        if filters.played_since is not None or filters.this_season:
            view = self._snapshot.view
            ids = [player.id for player in view.players(ids) if filters.admit(view, player)]
        chosen = Paged.of(ids, limit, offset)
        rows = self.players(chosen.items, among)
        return chosen.with_items(
            [_with_fields(row, club_rank=club_ranks[json.decode(row)["player"]]) for row in rows]
        )

    def _window(
        self, among: Among, offset: int, count: int, filters: Filters, centre: str | None = None
    ) -> Paged[tuple[int, Player]]:
        """Ranks and players, in one round trip whose work does not grow with the pool."""
        keys = [self._heads_key, *self._keys(among)]
        low = "-inf" if filters.min_grade is None else repr(filters.min_grade)
        high = "+inf" if filters.max_grade is None else repr(filters.max_grade)
        call: Command = ("EVAL_RO", _BOARD_SCRIPT, len(keys), *keys, offset, count, low, high, _FIELD_PREFIX)
        (reply,) = self._snapshot.run([call if centre is None else (*call, centre)])
        if (allowed := self._privacy.among(among)) != among:  # The pool's settings came with that reply.
            return self._window(allowed, offset, count, filters, centre)
        if reply is None:
            raise self._no_grade(centre or "", among)
        offset, total, ranks, fields, heads = reply
        players = self._snapshot.view.players_from(_ids_of(fields), heads)
        end = offset + len(players)
        return Paged(list(zip(ranks, players, strict=True)), end if end < total else None, total, offset)

    def _as_rows(self, among: Among, window: Paged[tuple[int, Player]]) -> Paged[RankedJson]:
        among = self._privacy.among(among)
        view = self._snapshot.view
        grade_of = attrgetter("current_json" if among == "all" else "official_json")
        rows = [(grade_of(player), rank, player) for rank, player in window.items]
        if view.rule.ages:
            rows = [(view.aged(player, grade), rank, player) for grade, rank, player in rows]
        ranked = [ranked_json(grade, rank, among, player) for grade, rank, player in rows]
        return window.with_items(self._privacy.ids.in_json(ranked))

    def _keys(self, among: Among) -> list[str]:
        return [self._snapshot.tables.board_key(board) for board in self._privacy.boards(among)]

    def _no_grade(self, player: str, among: Among) -> NotFound:
        if any(one.is_inactive and one.current_json for one in self._privacy.players([player])):
            return NotFound(f"player {player!r} is inactive, and on no leaderboard until they play again")
        what = "official grade" if self._privacy.among(among) == "official" else "grade"
        return NotFound(f"pool {self._snapshot.name} has no {what} for player {player!r}")


def shared_ranks(grades: list[float], start: int = 0, higher: int = 0) -> list[int]:
    """The ranks of rows from the place `start` on, where `higher` players outrank the first row."""
    ranks: list[int] = []
    for index, grade in enumerate(grades):
        if index == 0:
            ranks.append(higher + 1)
        else:
            ranks.append(ranks[-1] if grade == grades[index - 1] else start + index + 1)
    return ranks


def ranked_json(grade: bytes, rank: int, among: Among, player: Player | None) -> RankedJson:
    name, club = (player.profile.name, player.profile.club) if player else (None, None)
    return _with_fields(grade, rank=rank or None, ranked_among=among, name=name, club=club)


def _with_fields(json_object: bytes, **fields: object) -> bytes:
    return b"%b,%b" % (json_object[:-1], json.encode(fields)[1:])


def parse_rows(rows: Iterable[RankedJson]) -> list[Ranked]:
    return [Ranked.model_validate_json(row) for row in rows]


def _ids_of(fields: list[bytes]) -> list[str]:
    return [field.removeprefix(_FIELD_PREFIX).decode() for field in fields]
