"""Finds the results that a corrected file no longer holds."""

import re
from collections.abc import Iterator

from gradewire.events.results import Result
from gradewire.events.times import EARLIEST, LATEST
from gradewire.queries.view import PoolView

WITHDRAWN = "no longer in its file"

is_made = re.compile(r"file-[0-9a-f]{16}|(\d{4}-\d\d-\d\d|undated)-[0-9a-f]{10}([.-]\d+)*").fullmatch
"""Whether an id or a source came from a file's content, and not from its sender."""


class Withdrawals:
    """A made source rests on a file's first game, which a correction may change and another file may share.

    So the file that this one corrects is known by the results that they have in common.
    """

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._sources: set[str] = set()
        self._first, self._last = LATEST, EARLIEST
        self.excerpt_of = 0
        """The size of an earlier file that begins as this one does, and is over twice as long."""

    def see(self, id_: str, result: Result | None, stored: Result | None) -> None:
        """The file holds this id. `result` is None if it is refused."""
        self._held.add(id_)
        if result is not None:
            self._first, self._last = min(self._first, result.at), max(self._last, result.at)
        if stored is not None and stored.source is not None:
            self._sources.add(stored.source)

    def gone(self, view: PoolView, source: str | None, named: str | None) -> Iterator[Result]:
        """`named` is the sender's own name for the file, which is trusted."""
        for other in [named] if named else sorted(filter(is_made, self._sources)):
            earlier = [result for result in view.results_from(other) if not result.voided]
            lacking = [result for result in earlier if result.id not in self._held]
            if lacking and other == source != named and 2 * len(self._held) < len(earlier):
                self.excerpt_of = len(earlier)
            elif lacking and (other in (source, named) or self._corrects(earlier, lacking)):
                yield from lacking

    def _corrects(self, earlier: list[Result], lacking: list[Result]) -> bool:
        """An export of the latest results loses its oldest and gains newer ones, and is no correction."""
        gains_newer = self._last > max(result.at for result in earlier)
        moved_on = gains_newer and max(result.at for result in lacking) <= self._first
        return 2 * len(lacking) <= len(earlier) and not moved_on
