"""A pool's seasons, numbered from 1, and the final tables of those that have ended."""

import json
from datetime import datetime
from typing import Any

from gradewire.engine.seasons import PLACE_CHARS, board_member, final_field, final_standing
from gradewire.engine.state import keys
from gradewire.engine.state.schema import Standing
from gradewire.events.outputs import Grade, Status
from gradewire.events.times import to_datetime
from gradewire.queries import limits, search
from gradewire.queries.answers import Among, Answer, Paged
from gradewire.queries.errors import BadQuery, NotFound
from gradewire.queries.privacy import Privacy
from gradewire.queries.ranking import shared_ranks
from gradewire.queries.snapshot import Snapshot
from gradewire.queries.view import PoolView


class Season(Answer):
    """Season 1 is all that came before the pool's first `season` event."""

    season: int
    id: str | None
    """Of the event that started it."""
    start: datetime | None
    end: datetime | None
    """Null for the current one."""
    keep: float | None


class FinalGrade(Answer):
    """A player's grade at a season's end, and its place. Equal grades share a rank."""

    pool: str
    player: str
    system: str
    status: Status
    grade: float
    played: int
    """All games or boards up to then, in earlier seasons too."""
    at: datetime | None
    details: dict[str, Any]
    rank: int
    ranked_among: Among
    name: str | None
    club: str | None


def seasons_of(view: PoolView) -> list[Season]:
    """A pool's seasons, newest first."""
    starts = [keys.unpack(key) for key in view.status.seasons]
    ends = [*(to_datetime(at) for at, _ in starts), None]
    found = [Season(season=1, id=None, start=None, end=ends[0], keep=None)]
    view.pool_state.journal.fetch(arrival or 0 for _, arrival in starts)
    for number, (at, arrival) in enumerate(starts, 2):
        event = view.pool_state.journal.instruction(arrival or 0)
        keep, end = json.loads(event.body).get("keep"), ends[number - 1]
        found.append(Season(season=number, id=event.id, start=to_datetime(at), end=end, keep=keep))
    return found[::-1]


def whole_final_table(view: PoolView, season: int) -> list[Grade]:
    """A season's final table, highest first. It uses no sorted set, so it also works on tables in memory."""
    standings = _standings(view, _end_of(view, season), [player.id for player in view.players()])
    return view.grades_of(sorted(standings, key=lambda one: (-one.grade, one.player)), "season")


class FinalTable:
    """A season's final table. Ranks count only visible players, and a page omits the hidden ones."""

    def __init__(self, snapshot: Snapshot, privacy: Privacy, season: int) -> None:
        self._snapshot = snapshot
        self._view = snapshot.view
        self._privacy = privacy
        self._end = _end_of(self._view, season)
        self._board = snapshot.tables.board_key("seasons")

    def page(self, limit: int, offset: int = 0) -> Paged[FinalGrade]:
        prefix = self._end.hex()
        first, after_last = self._members_before(prefix, prefix + "g")
        total = after_last - first
        players = self._players(first + offset, first + min(offset + limit, total))
        standings = _standings(self._view, self._end, players)
        rows = self._privacy.grades(self._view.grades_of(standings, "season"))
        ranks = []
        if rows:
            top = next(one for one in standings if one.player == rows[0].player)
            ranks = shared_ranks([row.grade for row in rows], *self._places(first, offset, top))
        profiles = {player.id: player.profile for player in self._view.players(players)}
        items = [
            FinalGrade(
                **row.model_dump(exclude={"previous", "version", "cause"}),
                rank=rank,
                ranked_among=self._privacy.among("all"),
                name=profiles[row.player].name if row.player in profiles else None,
                club=profiles[row.player].club if row.player in profiles else None,
            )
            for row, rank in zip(rows, ranks, strict=True)
        ]
        return Paged(items, offset + limit if offset + limit < total else None, total, offset)

    def row_of(self, player: str) -> Paged[FinalGrade]:
        """A page with only this player, or with nobody."""
        standing = final_standing(self._view.pool_state, self._end, self._view.identity(player))
        if standing is None or self._privacy.hidden([player]):
            return Paged([], total=0)
        first, place = self._members_before(self._end.hex(), board_member(self._end, standing))
        items = self.page(1, place - first).items
        return Paged(items, total=len(items))

    def search(self, text: str, limit: int) -> list[FinalGrade]:
        """The highest rows of the players that `search.find` gives."""
        found = self._privacy.players([player.id for player in search.find(self._snapshot, text)])
        players = dict.fromkeys(self._view.identity(player.id) for player in found)
        standings = sorted(_standings(self._view, self._end, list(players)), key=lambda one: -one.grade)
        return [row for standing in standings[:limit] for row in self.row_of(standing.player).items]

    def _places(self, first: int, offset: int, top: Standing) -> tuple[int, int]:
        """How many visible rows come before an offset, and how many of those outrank `top`."""
        if not offset:
            return 0, 0
        hidden = self._privacy.hidden_players()
        if self._privacy.sees_provisional:
            unseen = [board_member(self._end, one) for one in _standings(self._view, self._end, list(hidden))]
            bounds = board_member(self._end, top), board_member(self._end, top)[:PLACE_CHARS]
            before, higher = (
                count - first - sum(member < bound for member in unseen)
                for bound, count in zip(bounds, self._members_before(*bounds), strict=True)
            )
            return before, higher
        if offset > limits.SEARCHED_LIST_ROWS:
            raise BadQuery(f"only the first {limits.SEARCHED_LIST_ROWS:,} rows are shown without a token")
        earlier = _standings(self._view, self._end, self._players(first, first + offset))
        seen = [one for one in earlier if one.official and one.player not in hidden]
        return len(seen), sum(one.grade > top.grade for one in seen)

    def _members_before(self, *texts: str) -> list[int]:
        return self._snapshot.run([("ZLEXCOUNT", self._board, "-", f"({text}") for text in texts])

    def _players(self, start: int, end: int) -> list[str]:
        (members,) = self._snapshot.run([("ZRANGE", self._board, start, end - 1)]) if start < end else ([],)
        return [member.decode()[PLACE_CHARS:] for member in members]


def _end_of(view: PoolView, season: int) -> bytes:
    if not 1 <= season <= len(view.status.seasons):
        current = len(view.status.seasons) + 1
        raise NotFound(f"pool {view.name} has no final table for season {season}: it is in season {current}")
    return view.status.seasons[season - 1]


def _standings(view: PoolView, end: bytes, players: list[str]) -> list[Standing]:
    view.pool_state.rows.fetch("pages", (final_field(end, player) for player in players))
    return [standing for player in players if (standing := final_standing(view.pool_state, end, player))]
