"""Notices a file that looks like an earlier one with its date, its title or some names mended,
and a game that an earlier file told from the other side.

Those go into ids, so the results of both would count. That may be right, so it only gives a warning.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping
from itertools import islice

from gradewire.events.results import Game, Result, Session
from gradewire.events.times import DAY
from gradewire.ingest.delivery.describe import describe, placed_sides
from gradewire.ingest.delivery.report import Receipt
from gradewire.ingest.delivery.withdrawals import EarlierFile
from gradewire.queries.view import PoolView
from gradewire.systems.phrases import count

MOST_COMPARED = 2_000
"""A longer file is not compared, nor is a file with one that came before this many of the pool's events."""

_MOST_REMEMBERED = 200_000
_CANDIDATES = 3
_SHARE = 0.75


class EarlierFiles:
    """One pool's latest files, and those of the present command, by what their results hold."""

    def __init__(self, pool: str) -> None:
        self._pool = pool
        self._sources: defaultdict[Hashable, set[str]] = defaultdict(set)
        self._of_this_command: dict[str, tuple[str, list[Result]]] = {}
        self._by_sides: defaultdict[Hashable, dict[str, Result]] = defaultdict(dict)
        self._has_read_the_pool = False

    def remember(self, source: str, name: str, results: list[Result]) -> None:
        if len(self._sources) < _MOST_REMEMBERED:
            self._of_this_command[source] = name, results
            self._index(results)

    def resembled_by(
        self, view: PoolView | None, new: list[Result], settled: Container[str]
    ) -> EarlierFile | None:
        """The file whose results these repeat. `settled` has the ids that their file holds or withdraws."""
        rows = [keys for result in new for keys in _rows(result)]
        if len(rows) < 2:
            return None
        self._read_the_pool(view)
        hits = Counter(
            source for keys in rows for source in {s for key in keys for s in self._sources.get(key, ())}
        )
        for source, _ in hits.most_common(_CANDIDATES):
            stored = view.results_from(source) if view else []
            earlier = [
                one for one in stored or self._of_this_command.get(source, ("", []))[1] if not one.voided
            ]
            left = [keys for result in earlier if result.id not in settled for keys in _rows(result)]
            if _matched(left, rows) >= max(2, _SHARE * len(left), len(rows) / 2):
                return EarlierFile(source, earlier)
        return None

    def warning(self, earlier: EarlierFile, likeness: str, names: Mapping[str, str]) -> Receipt:
        """`likeness` says how the file is like {earlier}, and what came of that."""
        name = self._of_this_command.get(earlier.source, ("an earlier file", []))[0]
        first = min(earlier.results, key=lambda result: (result.at, result.sequence))
        which = f"{name} ({count(len(earlier.results), 'result')}, first {describe(first, names)})"
        id_ = first.id if isinstance(first, Session) and len(earlier.results) == 1 else earlier.source
        advice = f"send it with --id {shlex.quote(id_)}"
        if isinstance(first, Session) or not first.dated:  # Then --id changes its own ids too.
            advice += ", and undo this sending if it was made"
        text = f"{likeness.format(earlier=which)}. If it replaces that file, {advice}"
        return Receipt(0, "warning", text, self._pool, retry_with={"id": id_})

    def mirror_warnings(
        self, view: PoolView | None, new: list[Result], settled: Container[str], names: Mapping[str, str]
    ) -> Iterator[Receipt]:
        """One for each game that another file has with its sides the other way round, and the same winner."""
        self._read_the_pool(view)
        paired: set[str] = set()
        for result in new:
            for earlier in self._by_sides.get(_sides_key(result, turned=True), {}).values():
                has_other_round = 0 != earlier.sequence != result.sequence != 0
                if has_other_round or earlier.id in settled or earlier.id in paired:
                    continue
                paired.add(earlier.id)
                name = self._of_this_command.get(earlier.source or "", ("an earlier file", []))[0]
                command = shlex.join(["gradewire", "void", self._pool, result.id])
                text = f"{describe(result, names)}: {name} has this from the other side, and both count"
                advice = f"If they are one game, delete one row, or run: {command}"
                yield Receipt(0, "warning", f"{text}. {advice}", self._pool)
                break

    def _read_the_pool(self, view: PoolView | None) -> None:
        if view and not self._has_read_the_pool:
            self._has_read_the_pool = True
            latest = (event for _, event in islice(view.slots(), MOST_COMPARED))
            self._index([event for event in latest if isinstance(event, Result) and not event.voided])

    def _index(self, results: list[Result]) -> None:
        for result in results:
            if sides := _sides_key(result):
                self._by_sides[sides][result.id] = result
            for keys in _rows(result) if result.source else ():
                for key in keys:
                    self._sources[key].add(result.source or "")


def _sides_key(result: Result, turned: bool = False) -> Hashable:
    """The day of a rated result of two sides, and each side with its place. None for any other result."""
    if isinstance(result, Session) or not (result.dated and result.rated):
        return None
    sides = [(place, frozenset(players)) for place, players in placed_sides(result)]
    return (result.at // DAY, *(sides[::-1] if turned else sides)) if len(sides) == 2 else None


def _rows(result: Result) -> Iterator[list[Hashable]]:
    """For each row of a result, the keys that outlast a mended date, and those that outlast a mended name."""
    if isinstance(result, Session):
        for pair in result.pairs:
            if pair.boards:
                keys: list[Hashable] = [
                    (pair.players, round(pair.score, 2)),
                    (result.at, round(pair.score, 2)),
                ]
                # With no title its file's name is in its id, and a rescored copy may have another name.
                yield keys if result.event or not result.dated else [*keys, (pair.players, "on", result.at)]
        return
    outcome = result.score if isinstance(result, Game) else tuple(result.places)
    players, when = tuple(result.players), (result.at if result.dated else None, result.sequence)
    yield [(players, outcome), (when, players[0], 0, outcome), (when, players[-1], -1, outcome)]


def _matched(earlier: list[list[Hashable]], rows: list[list[Hashable]]) -> int:
    """How many rows have a twin among the earlier ones, each twin serving once."""
    twins = defaultdict(list)
    for index, keys in enumerate(earlier):
        for key in keys:
            twins[key].append(index)
    taken: set[int] = set()
    for keys in rows:
        taken.update(islice((index for key in keys for index in twins.get(key, ()) if index not in taken), 1))
    return len(taken)
