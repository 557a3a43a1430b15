"""Finds the files, among those that a pool has taken, which a new file could repeat or correct."""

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
"""A file with no dates, or with a corrected date, is looked for among this many of a pool's latest events."""
NAMED_FILES = 1_000
"""Files are known by name for this many entries of a pool's log."""


def stays_void(record: IdRecord) -> bool:
    """Whether a person voided this id. A file may bring back what a file withdrew, or what was undone."""
    return record.voided_through >= 0 and record.void_reason not in (WITHDRAWN, UNDONE)


@dataclass(eq=False)
class EarlierFile:
    source: str | None
    """None for results that came from no file."""
    results: list[Result]
    """In order of arrival. Results that a person voided are included, so that they stay void."""
    name: str | None = None
    is_latest_of_name: bool = False

    @property
    def title(self) -> str:
        """Such as "ladder.csv of 3 November 2026", by the date of its last result."""
        day = date_in_words(format_time(max(result.at for result in self.results)))
        return f"{self.name or 'the file'} of {day}"

    @property
    def handle(self) -> str | None:
        """The value of the option `replaces` that means this file."""
        return self.name if self.is_latest_of_name else self.source


class EarlierFiles:
    """One pool's files, through all the files of a command. A file is known by its results' `source`."""

    def __init__(self) -> None:
        self._logged: list[tuple[str, str]] | None = None  # Names and sources, the latest first.
        self._sent: list[tuple[str, str]] = []  # The same for this command, which `rate` does not log.
        self._by_day_content: defaultdict[Hashable, set[str | None]] = defaultdict(set)
        self._recent: dict[str | None, bool] = {}  # Whether each recent source has dates.
        self._indexed_until = 0

    def remember(self, name: str, source: str) -> None:
        self._sent.insert(0, (name, source))

    def named(self, view: PoolView, name: str) -> EarlierFile | None:
        """The latest file of a name that still has results in the pool. A source is accepted too."""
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
        """The files that share an id or a day with the new file, or that its dates cannot rule out."""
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
        of_its_name = dict.fromkeys(source for name, source in self._names(view) if name == file.name)
        sources.update(islice(of_its_name, 2))  # Two files show whether a club's pairings are fixed.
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
    """Leaves out the results that were withdrawn or undone."""
    results = list(results)
    voided = [result.id for result in results if result.voided]
    gone = {
        id_ for id_, (_, record) in zip(voided, view.lookup(voided), strict=True) if not stays_void(record)
    }
    return [result for result in results if result.id not in gone]
