"""Finds the files already in a pool that a new file could repeat or correct."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from gradewire.engine.state.schema import IdRecord
from gradewire.events.reasons import UNDONE, WITHDRAWN
from gradewire.events.results import Result
from gradewire.events.times import DAY, format_time, midnight
from gradewire.ingest.delivery.links import NewFile, day_contents
from gradewire.ingest.formats.summary import date_in_words
from gradewire.queries.sent import latest_files
from gradewire.queries.view import PoolView

RECENT_EVENTS = 2_000
"""How many of a pool's latest events are searched for a file that has no dates, or a corrected date."""
NAMED_FILES = 1_000
"""How many entries of a pool's log of changes are searched for the names of files."""


def stays_void(record: IdRecord) -> bool:
    """Whether a person voided this id, so that no file may restore it.

    A file may restore a result that another file withdrew, or that was undone.
    """
    return record.voided_through >= 0 and record.void_reason not in (WITHDRAWN, UNDONE)


@dataclass(eq=False)
class EarlierFile:
    source: str | None
    """The file's id, which each of its results carries. None for results that came from no file."""
    results: list[Result]
    """In order of arrival. Results that a person voided are included, so that they stay void."""
    name: str | None = None
    is_latest_of_name: bool = False

    @property
    def title(self) -> str:
        """A label such as "ladder.csv of 3 November 2026". The date is that of the file's last result."""
        day = date_in_words(format_time(max(result.at for result in self.results)))
        return f"{self.name or 'the file'} of {day}"

    @property
    def handle(self) -> str | None:
        """The value to give the option `replaces` in order to choose this file."""
        return self.name if self.is_latest_of_name else self.source


class EarlierFiles:
    """Looks up one pool's earlier files during a command. A file is identified by its results' `source`."""

    def __init__(self) -> None:
        self._logged: list[tuple[str, str]] | None = None  # Each file's name and source, latest first.
        self._sent: list[tuple[str, str]] = []  # This command's own files, which `rate` does not log.
        self._by_day_content: defaultdict[Hashable, set[str | None]] = defaultdict(set)
        self._recent: dict[str | None, bool] = {}  # Whether each recent source has dates.
        self._indexed_until = 0

    def remember(self, name: str, source: str) -> None:
        self._sent.insert(0, (name, source))

    def named(self, view: PoolView, name: str) -> EarlierFile | None:
        """Return the latest file of this name that still has results in the pool. `name` may be a source."""
        sources = [source for known, source in self._names(view) if known == PurePath(name).name]
        return next(filter(None, (self.with_source(view, source) for source in [*sources, name])), None)

    def latest_names(self, view: PoolView) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._names(view)))

    def with_source(self, view: PoolView, source: str) -> EarlierFile | None:
        if not (results := _still_held(view, view.results_from(source))):
            return None
        names = self._names(view)
        name = next((name for name, known in names if known == source), None)
        latest = next((known for other, known in names if other == name), None)
        return EarlierFile(source, results, name, latest == source)

    def near(self, view: PoolView, file: NewFile) -> list[EarlierFile]:
        """Return the earlier files that are worth comparing with the new file.

        Each shares an id, a day, a day's outcomes or its name with the new file, or has a running session, or
        is recent and cannot be ruled out by date.
        """
        holders = [old for old, _ in view.lookup([new.id for new in file.results]) if isinstance(old, Result)]
        running = [old for old in view.running() if isinstance(old, Result)]
        sources = {old.source for old in (*holders, *running)}
        if file.days:
            period = view.pool_state.journal.results_between(min(file.days), max(file.days) + DAY)
            sources.update(old.source for old in period if midnight(old.at) in file.days)
        self._index_recent(view)
        sources.update(source for source, dated in self._recent.items() if not (dated and file.days))
        for content in file.day_contents:
            sources.update(self._by_day_content.get(content, ()))
        same_name = dict.fromkeys(source for name, source in self._names(view) if name == file.name)
        sources.update(islice(same_name, 2))  # Two files show whether a club's pairings are fixed.
        files = [self.with_source(view, source) for source in sorted(filter(None, sources))]
        if unfiled := _still_held(view, [old for old in holders if old.source is None]):
            files.append(EarlierFile(None, unfiled))
        return list(filter(None, files))

    def _names(self, view: PoolView) -> list[tuple[str, str]]:
        if self._logged is None:
            self._logged = latest_files(view, NAMED_FILES)
        return self._sent + self._logged

    def _index_recent(self, view: PoolView) -> None:
        by_source = defaultdict(list)
        for _, event in islice(view.slots(since=self._indexed_until), RECENT_EVENTS):
            if isinstance(event, Result) and event.source and not event.voided:
                by_source[event.source].append(event)
        self._indexed_until = view.status.arrivals
        for source, results in by_source.items():
            self._recent[source] = results[0].dated
            for content in day_contents(results):
                self._by_day_content[content].add(source)


def _still_held(view: PoolView, results: Iterable[Result]) -> list[Result]:
    """Return the results without those that were withdrawn or undone."""
    results = list(results)
    voided = [result.id for result in results if result.voided]
    gone = {
        id_ for id_, (_, record) in zip(voided, view.lookup(voided), strict=True) if not stays_void(record)
    }
    return [result for result in results if result.id not in gone]
