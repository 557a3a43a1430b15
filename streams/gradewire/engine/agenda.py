"""The agenda: for each day, the players whose grade or rank may change on that day with no result.

A grade that fades is an example. Each day's players are stored in pages.
"""

from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead

_DAYS = b"agenda"
_PAGE = 256


class Agenda:
    def __init__(self, pool: PoolState) -> None:
        self._pool = pool
        self._added: dict[int, list[str]] = {}

    def add(self, head: AnyHead, due: int | None) -> None:
        """List a player under a day, unless they are already listed under an earlier one.

        An entry that is too early is harmless: the grade is read for nothing, and the player is listed again.
        The caller is publishing the player's grade, so an entry whose day has come has now done its job.
        """
        if head.due is not None and head.due <= self._pool.horizon():
            head.due = None
            self._pool.players.changed[head.subject] = head
        if due is not None and (head.due is None or due < head.due):
            meta = self._pool.meta
            head.due = due
            meta.next_due = due if meta.next_due is None else min(due, meta.next_due)
            self._pool.players.changed[head.subject] = head
            self._added.setdefault(due, []).append(str(head.subject))

    def take_due(self, horizon: int) -> tuple[list[str], int]:
        """Remove at most a page of the entries whose day has come.

        Returns the players who are due, and the number of other entries, which were out of date.
        """
        meta, rows, players = self._pool.meta, self._pool.rows, self._pool.players
        if meta.next_due is None or meta.next_due > horizon:
            return [], 0
        self.flush()
        days = self._days()
        come, room = [], _PAGE
        for day in sorted(day for day in days if day <= horizon):
            while days[day] and (size := (days[day] - 1) % _PAGE + 1) <= room:  # The day's last page.
                days[day], room = days[day] - size, room - size
                come.append((day, days[day] // _PAGE))
        days = {day: count for day, count in days.items() if count}
        fields = [_field(day, page) for day, page in come]
        rows.fetch("pool", fields)
        listed = dict.fromkeys(player for field in fields for player in self._players(field))
        for field in fields:
            rows.put("pool", field, None)
        rows.save("pool", _DAYS, days)
        meta.next_due = min(days, default=None)
        players.fetch(listed)
        due = [
            player
            for player in listed
            if (own_day := players.find_or_blank(player).due) is not None and own_day <= horizon
        ]
        for player in due:
            players.for_update(player).due = None
        return due, len(listed) - len(due)

    def rename(self, old: str, new: str) -> None:
        self.flush()
        rows = self._pool.rows
        fields = [
            _field(day, page) for day, count in self._days().items() for page in range(-(-count // _PAGE))
        ]
        rows.fetch("pool", fields)
        for field in fields:
            if old in (listed := self._players(field)):
                rows.save("pool", field, [new if player == old else player for player in listed])

    def flush(self) -> None:
        if not self._added:
            return
        rows, days = self._pool.rows, self._days()
        rows.fetch("pool", (_field(day, days.get(day, 0) // _PAGE) for day in self._added))
        for day, added in self._added.items():
            first = days.get(day, 0) // _PAGE
            listed = self._players(_field(day, first)) + added
            for page, start in enumerate(range(0, len(listed), _PAGE), first):
                rows.save("pool", _field(day, page), listed[start : start + _PAGE])
            days[day] = days.get(day, 0) + len(added)
        rows.save("pool", _DAYS, days)
        self._added.clear()

    def _days(self) -> dict[int, int]:
        """The number of players who are listed under each day."""
        return self._pool.rows.load("pool", _DAYS, dict[int, int], {})

    def _players(self, field: bytes) -> list[str]:
        return self._pool.rows.load("pool", field, list[str], [])


def _field(day: int, page: int) -> bytes:
    return b"agenda/%d/%d" % (day, page)
