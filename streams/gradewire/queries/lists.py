"""Published lists and their editions."""

from bisect import bisect_left

from gradewire.engine import lists
from gradewire.engine.state.schema import Edition
from gradewire.events.outputs import Cause, Difference
from gradewire.events.times import format_date, to_datetime
from gradewire.queries import limits, search
from gradewire.queries.answers import ListEdition, Paged, WithdrawnList
from gradewire.queries.errors import NotFound
from gradewire.queries.privacy import Privacy
from gradewire.queries.ranking import RankedJson, ranked_json, shared_ranks
from gradewire.queries.snapshot import Snapshot


class Lists:
    """A pool's published lists. `until=None` means the newest list, and `edition=None` its last edition."""

    def __init__(self, snapshot: Snapshot, privacy: Privacy) -> None:
        self._snapshot = snapshot
        self._view = snapshot.view
        self._privacy = privacy

    def editions(self) -> list[ListEdition]:
        """Every edition of every list, newest first."""
        return [self._described(edition) for edition in reversed(self._view.editions())]

    def withdrawn(self) -> list[WithdrawnList]:
        """The latest to be withdrawn first."""
        return [
            WithdrawnList(
                **dict(self._described(one.edition)),
                withdrawal=one.withdrawal,
                reason=self._privacy.typed(one.reason),
            )
            for one in reversed(lists.withdrawn_editions(self._view.pool_state))
        ]

    def edition(self, until: int | None = None, edition: int | None = None) -> ListEdition:
        return self._described(self._find(until, edition))

    def rows(
        self, until: int | None = None, edition: int | None = None, limit: int = 50, offset: int = 0
    ) -> Paged[RankedJson]:
        """A page of an edition. Private players are left out, so the page may be short."""
        found, end = self._find(until, edition), offset + limit
        rows = self._privacy.grades(self._view.list_rows(found, offset, end))
        players = {player.id: player for player in self._view.players(row.player for row in rows)}
        ranks = (
            shared_ranks([row.grade for row in rows], *self._places(found, offset, rows[0].grade))
            if rows
            else []
        )
        items = [
            ranked_json(row.model_dump_json().encode(), rank, "official", players.get(row.player))
            for row, rank in zip(rows, ranks, strict=True)
        ]
        return Paged(items, end if end < found.players else None, found.players, offset)

    def search(self, text: str, until: int | None, edition: int | None, limit: int) -> list[RankedJson]:
        """The highest rows of an edition whose players match the text. See `search.find`."""
        found = self._find(until, edition)
        matches = self._privacy.players([player.id for player in search.find(self._snapshot, text)])
        players, hidden = {player.id: player for player in matches}, self._privacy.hidden_players()
        everyone = (
            lists.rows_of(self._view.pool_state, found, 0, limits.SEARCHED_LIST_ROWS) if players else []
        )
        seen = [row for row in everyone if row.player not in hidden]
        ranks = shared_ranks([row.grade for row in seen])
        chosen = [(row, rank) for row, rank in zip(seen, ranks, strict=True) if row.player in players]
        grades = ((self._view.listed(found, row), rank) for row, rank in chosen[:limit])
        return self._privacy.ids.in_json(
            [
                ranked_json(grade.model_dump_json().encode(), rank, "official", players[grade.player])
                for grade, rank in grades
            ]
        )

    def differences(self, until: int | None = None, edition: int | None = None) -> list[Difference]:
        """How an edition differs from the previous edition of the same list."""
        changes = self._view.notice(self._find(until, edition)).differences
        hidden = self._privacy.hidden(change.player for change in changes)
        return [change for change in changes if change.player not in hidden]

    def _find(self, until: int | None, edition: int | None) -> Edition:
        editions = self._view.editions()
        if until is None and editions:
            until = editions[-1].until
        for one in reversed(editions):
            if one.until == until and edition in (None, one.edition):
                return one
        what = "list" if edition is None else f"edition {edition} of a list"
        date = "" if until is None else f" for {format_date(until)}"
        gone = (one.edition for one in lists.withdrawn_editions(self._view.pool_state))
        is_withdrawn = any(one.until == until and edition in (None, one.edition) for one in gone)
        raise NotFound(f"pool {self._view.name} has no {what}{date}" + ": it was withdrawn" * is_withdrawn)

    def _places(self, edition: Edition, offset: int, grade: float) -> tuple[int, int]:
        """How many visible rows come before an offset, and how many of those are over a grade."""
        pool_state = self._view.pool_state
        if offset and (hidden := self._privacy.hidden_players()):
            seen = [row for row in lists.rows_of(pool_state, edition, 0, offset) if row.player not in hidden]
            return len(seen), sum(row.grade > grade for row in seen)
        higher = bisect_left(
            range(offset), -grade, key=lambda at: -lists.rows_of(pool_state, edition, at, at + 1)[0].grade
        )
        return offset, higher

    def _described(self, edition: Edition) -> ListEdition:
        """A list that the calendar published has the result that moved the pool's date as its cause."""
        cause = edition.cause
        return ListEdition(
            until=to_datetime(edition.until),
            edition=edition.edition,
            system=edition.system,
            players=edition.players,
            changed=edition.changed,
            cause=Cause(type=cause.type, id=cause.id and self._privacy.ids.shown([cause.id])[0]),
        )
