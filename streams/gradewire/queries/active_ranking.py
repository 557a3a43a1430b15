"""Everyone's leaderboard as the pages show it, with dormant players after the rest and unranked.

A bridge grade fades back to the starting grade. A player whose boards have all faded would then outrank
everyone who plays and is below average.
"""

from functools import cached_property

from gradewire.queries import limits
from gradewire.queries.answers import Paged, Ranked
from gradewire.queries.ranking import Filters, Ranking, parse_rows
from gradewire.systems.base import AnySystem

UNRANKED = 0


class ActiveRanking:
    def __init__(self, ranking: Ranking, rule: AnySystem) -> None:
        self._ranking = ranking
        self._display = rule.display

    def page(self, limit: int, offset: int = 0) -> Paged[Ranked]:
        dormant = self.dormant
        passed = 0
        for place in dormant:  # Each dormant player at or before the page's start moves the start by one.
            passed += place <= offset + passed
        active: list[Ranked] = []
        window = self._ranking.page("all", limit, offset + passed)
        while True:
            active += (row for row in parse_rows(window.items) if not self._is_dormant(row))
            if len(active) >= limit or window.next is None or not dormant:
                break
            window = self._ranking.page("all", limits.PAGE_ROWS, int(window.next))
        total = window.total or 0
        rows = active + list(dormant.values())[max(0, offset - (total - len(dormant))) :]
        end = offset + limit
        return Paged(self.reranked(rows[:limit]), end if end < total else None, total, offset)

    def reranked(self, rows: list[Ranked]) -> list[Ranked]:
        """Renumber rows from `Ranking` to leave dormant players out. Official ranks do not change."""
        return [row.model_copy(update={"rank": self._rank(row)}) for row in rows]

    @property
    def size(self) -> int:
        """How many players have a rank."""
        return self._ranking.sizes()["all"] - len(self.dormant)

    @cached_property
    def dormant(self) -> dict[int, Ranked]:
        """The dormant players, by their index on the whole leaderboard. All have the starting grade."""
        found: dict[int, Ranked] = {}
        start = self._display.starting_grade
        for offset in range(0, limits.SCANNED_ROWS if self._display.dormant_note else 0, limits.PAGE_ROWS):
            window = self._ranking.page("all", limits.PAGE_ROWS, offset, Filters(start, start))
            rows = enumerate(parse_rows(window.items), offset)
            found |= {row.rank - 1 + index: row for index, row in rows if row.rank and self._is_dormant(row)}
            if window.next is None:
                break
        return found

    def _is_dormant(self, row: Ranked) -> bool:
        return row.grade == self._display.starting_grade and self._display.is_dormant(row.details)

    def _rank(self, row: Ranked) -> int:
        if not row.rank:
            return UNRANKED
        if row.ranked_among != "all" or row.grade > self._display.starting_grade:
            return row.rank
        if self._is_dormant(row):
            return UNRANKED
        return row.rank - (len(self.dormant) if row.grade < self._display.starting_grade else 0)
