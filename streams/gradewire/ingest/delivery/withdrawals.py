"""Finds the results that a corrected file no longer holds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gradewire.events.results import Result
from gradewire.events.times import EARLIEST, LATEST
from gradewire.ingest.formats.ids import is_made_id
from gradewire.queries.change_log import UNDONE
from gradewire.queries.stored import IdRecord
from gradewire.queries.view import PoolView

WITHDRAWN = "no longer in its file"


def stays_void(record: IdRecord) -> bool:
    """Whether a person voided this id. A file may bring back what a file withdrew, or what was undone."""
    return record.voided_through >= 0 and record.void_reason not in (WITHDRAWN, UNDONE)


class EarlierFile(NamedTuple):
    source: str
    results: list[Result]
    """Those that stand."""


class Withdrawals:
    """For one file and one pool. The file that it corrects is known by the results that they share."""

    def __init__(self) -> None:
        self.held: set[str] = set()
        """The ids of the file's results."""
        self._sources: set[str] = set()
        self._first, self._last = LATEST, EARLIEST
        self._former: defaultdict[str | None, list[Result]] = defaultdict(list)

    def see(self, id_: str, result: Result | None, stored: Result | None) -> None:
        """The file holds this id. `result` is None if it is refused."""
        self.held.add(id_)
        if result is not None:
            self._first, self._last = min(self._first, result.at), max(self._last, result.at)
        if stored is not None and stored.source is not None:
            self._sources.add(stored.source)

    def see_former(self, stored: Result, needs_its_file: bool) -> None:
        """Release 1 made this of one of the file's rows.

        `needs_its_file` if it could as well be a game of its own, as a singles game between two partners.
        """
        self._former[stored.source if needs_its_file else None].append(stored)

    def superseded(self, view: PoolView) -> Iterator[Result]:
        """What release 1 made of the rows that are now read differently."""
        for source, results in self._former.items():
            earlier = _standing(view, source) if source else []
            covered = len(results) + sum(result.id in self.held for result in earlier)
            if 2 * covered > len(earlier):
                yield from (result for result in results if result.id not in self.held)

    def lacking(self, view: PoolView, named: str | None) -> Iterator[Result]:
        """The results of the files that this one corrects, which it does not hold. `named` is from --id."""
        for source in sorted({*filter(is_made_id, self._sources), *filter(None, [named])}):
            earlier = _standing(view, source)
            lacking = [result for result in earlier if result.id not in self.held]
            if lacking and (source == named or self._corrects(earlier, lacking)):
                yield from lacking

    def excerpt_of(self, view: PoolView, source: str) -> EarlierFile | None:
        """An earlier file with this one's first result, of which this one holds too little to correct it."""
        earlier = _standing(view, source) if source in self._sources else []
        lacking = [result for result in earlier if result.id not in self.held]
        return EarlierFile(source, earlier) if lacking and not self._corrects(earlier, lacking) else None

    def _corrects(self, earlier: list[Result], lacking: list[Result]) -> bool:
        """An export of the latest results loses its oldest and gains newer ones, and is no correction."""
        gains_newer = self._last > max(result.at for result in earlier)
        moved_on = gains_newer and lacking[0].dated and max(result.at for result in lacking) <= self._first
        shared = len(earlier) - len(lacking)
        holds_most = shared > len(lacking) or shared == len(lacking) == len(self.held)
        return holds_most and not moved_on


def _standing(view: PoolView, source: str) -> list[Result]:
    return [result for result in view.results_from(source) if not result.voided]
