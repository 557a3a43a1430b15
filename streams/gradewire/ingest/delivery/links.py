"""Links each result of an earlier file to the matching result of a new file.

A link is only evidence: `verdict.py` decides what the links mean. Results are matched by content as well as
by id. A generated id depends on the spelling of names, the date and the columns that were read, and any of
these may change between two versions of a file.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

from gradewire.engine.nameless import keep_nameless
from gradewire.events.made_ids import is_made_id
from gradewire.events.results import Game, Match, Result, Session
from gradewire.events.times import DAY, midnight
from gradewire.ingest.formats.describe import placed_sides
from gradewire.ingest.formats.players import could_be_one_person, loose_name, spelling_key, split_team
from gradewire.ingest.formats.values import Memo

Likeness = Literal["same", "mirrored", "changed", "respelled", "moved"]
"""How a new result compares with the old result that it is linked to.

A "mirrored" game is the same game, listed from the opponent's side. A "moved" result has another date, time
or title.
"""

_TAG = re.compile(r"@(?:\d{4}-\d\d-\d\d|[0-9a-f]{6}|game|match)$")
_COUNTED_ID = re.compile(r"\D*\d{1,4}")  # Such as 7 or m1, which another file may use again.
_SERIAL_ID = re.compile(r"(?=.*\d)\S{6,}")  # Such as x7Kq2a, which a program made.
_RESCORING_POINTS = 3  # On average, a corrected board moves the pairs' percentages by less than this.


class Link(NamedTuple):
    place: int  # The index of the new result in `NewFile.results`.
    old: Result
    likeness: Likeness
    is_certain: bool  # True if they are surely one result, as when the file gives its own ids.


@dataclass
class NewFile:
    """A file's results for one pool."""

    name: str
    results: list[Result]
    unread: int = 0
    """How many of the file's records could not be read."""
    has_exact_ids: bool = False
    lists_opponents: bool = False
    player_names: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def days(self) -> set[int]:
        return {midnight(result.at) for result in self.results if result.dated}

    @cached_property
    def day_contents(self) -> dict[Hashable, list[Result]]:
        return day_contents(self.results)

    def identifies(self, result: Result) -> bool:
        """Whether the file gives the result an id that is more than a row number."""
        return self.has_exact_ids or not (is_made_id(id_ := _bare_id(result)) or _COUNTED_ID.fullmatch(id_))

    def has_lasting_id(self, result: Result) -> bool:
        """Whether the result's id is unique for good. A label such as Final or R1B2 can be used again."""
        is_serial = isinstance(result, Session) or bool(_SERIAL_ID.fullmatch(_bare_id(result)))
        return self.has_exact_ids or (is_serial and self.identifies(result))


class Linker:
    """Links old results to a new file's results. Each new result gets at most one link, until `reset`."""

    def __init__(self, file: NewFile) -> None:
        self._file = file
        self._indexes: dict[str, dict[Hashable, list[int]]] = {}
        self._people = Memo(lambda id_: split_team(spelling_key(file.player_names.get(id_, id_))))
        self.reset()

    def reset(self) -> None:
        self._taken: set[int] = set()
        self._queues: dict[Hashable, deque[int]] = {}

    def link(self, files: Sequence[Sequence[Result]]) -> list[list[Link]]:
        """Return each earlier file's links, in the order of its results.

        The steps run from the strongest evidence to the weakest, and each covers all files before the next
        starts.
        """
        found: list[dict[str, Link]] = [{} for _ in files]
        steps = [
            self._same_by_id,
            self._by_id,
            self._same_by_players,
            self._by_players,
            self._by_one_player,
            self._by_day,
        ]
        if self._file.unread:  # Rematches are numbered, so an unread row shifts the ids of later ones.
            steps[1:3] = steps[2], steps[1]
        for step in steps:
            for results, links in zip(files, found, strict=True):
                if self._file.has_exact_ids and links and step in (self._same_by_players, self._by_players):
                    continue
                links.update({old.id: link for old in results if old.id not in links and (link := step(old))})
        for results, links in zip(files, found, strict=True):
            links.update({link.old.id: link for link in self._moved(results, links)})
        return [
            [links[old.id] for old in results if old.id in links]
            for results, links in zip(files, found, strict=True)
        ]

    def _same_by_id(self, old: Result) -> Link | None:
        return self._by_id(old, only_same=True)

    def _by_id(self, old: Result, only_same: bool = False) -> Link | None:
        def judge(new: Result) -> tuple[Likeness, bool] | None:
            likeness, other_day = _likeness(new, old), not _may_share_a_day(new, old)
            other_players = set(_as_stored(new, old).players) != set(old.players)
            if only_same and likeness != "same":
                return None
            if self._file.identifies(new):
                if other_day and other_players:
                    return None
                may_be_reused = other_day and not self._file.has_lasting_id(new)
                return ("changed", False) if may_be_reused else (likeness, True)
            if isinstance(new, Session) and isinstance(old, Session) and not other_day:
                return likeness, not old.final or _is_rescored(new, old)
            is_own_id = new.dated and not is_made_id(_bare_id(new))
            return None if other_day else (likeness, is_own_id and not other_players)

        return self._take("id", lambda result: [_bare_id(result)], old, judge)

    def _same_by_players(self, old: Result) -> Link | None:
        return self._by_players(old, only_same=True)

    def _by_players(self, old: Result, only_same: bool = False) -> Link | None:
        is_timed = old.dated and bool(self._file.days)

        def keys(result: Result) -> list[Hashable]:
            if isinstance(result, Session):
                return [midnight(result.at) if is_timed else None]
            people = frozenset(name for player in result.players for name in self._people[player])
            return [(people, (result.at, result.sequence, _title(result)) if is_timed else None)]

        def judge(new: Result) -> tuple[Likeness, bool] | None:
            if isinstance(new, Session) and isinstance(old, Session):
                is_alike = new.sequence == old.sequence and new.rated == old.rated and _is_rescored(new, old)
                likeness = _likeness(new, old)
                is_certain = is_timed and (likeness == "same" or (new.at, new.event) == (old.at, old.event))
                return (likeness, is_certain and not self._file.has_exact_ids) if is_alike else None
            if self._has_another_id(new, old):
                return None
            if self._file.lists_opponents and is_timed and outcome_key(new) == outcome_key(old):
                return ("same", False) if _likeness(new, old) == "same" else ("mirrored", True)
            likeness = "changed" if self._file.has_exact_ids else _likeness(new, old)
            return None if only_same and likeness != "same" else (likeness, False)

        return self._take(f"players {is_timed}", keys, old, judge)

    def _by_one_player(self, old: Result) -> Link | None:
        """Link to the same result with a name respelled, or to a game that is now read as doubles."""

        def keys(result: Result) -> list[Hashable]:
            return [(result.at if result.dated else None, player) for player in result.players[:2]]

        def judge(new: Result) -> tuple[Likeness, bool] | None:
            if isinstance(new, Match) and isinstance(old, Game):
                return ("moved", False) if new.sides[0].players == (old.a, old.b) else None
            if isinstance(new, Session) or isinstance(old, Session) or self._has_another_id(new, old):
                return None
            if new.sequence != old.sequence or side_places(new) != side_places(old):
                return None
            names = [[self._file.player_names.get(id_, id_) for id_ in one.players] for one in (new, old)]
            is_respelled = names[0] != names[1] and all(map(_are_spelled_alike, *names))
            return ("respelled", False) if is_respelled else None

        return self._take("player", keys, old, judge)

    def _by_day(self, old: Result) -> Link | None:
        """Link to the same pairing on the same day, where the title, the time or the round has changed.

        A time or a round may be given by only one of the files. Two different times or rounds mean a rematch.
        """

        def judge(new: Result) -> tuple[Likeness, bool] | None:
            times, rounds = {new.at % DAY, old.at % DAY} - {0}, {new.sequence, old.sequence} - {0}
            is_apart = len(times) > 1 or len(rounds) > 1 or self._has_another_id(new, old)
            return (
                None if is_apart or self._file.has_exact_ids or isinstance(new, Session) else ("moved", False)
            )

        return (
            self._take("day", lambda one: [(midnight(one.at), frozenset(one.players))], old, judge)
            if old.dated
            else None
        )

    def _moved(self, results: Sequence[Result], links: Mapping[str, Link]) -> Iterable[Link]:
        """Link whole days of results that the new file repeats with another date, time or title.

        Two matching games on another day could be a new club night, so a day needs three, unless other
        evidence relates the files. One matching session is enough.
        """
        for content, olds in day_contents([old for old in results if old.id not in links]).items():
            news = self._file.day_contents.get(content, [])
            is_near = bool(links) or (bool(news) and _may_share_a_day(news[0], olds[0]))
            fewest = 1 if isinstance(olds[0], Session) else 2 if is_near else 3
            ids = {new.id for new in news}

            def judge(new: Result, ids: set[str] = ids) -> tuple[Likeness, bool] | None:
                return ("moved", False) if new.id in ids else None

            if (
                len(news) >= fewest
                and news[0].rated >= olds[0].rated
                and not self._are_distinct_by_id(news[0], olds[0])
            ):
                taken = (
                    self._take("outcome", lambda result: [outcome_key(result)], old, judge) for old in olds
                )
                yield from filter(None, taken)

    def _are_distinct_by_id(self, new: Result, old: Result) -> bool:
        return self._has_another_id(new, old) and self._file.identifies(new)

    def _has_another_id(self, new: Result, old: Result) -> bool:
        """Whether both files gave ids of their own, and the ids differ."""
        ids = {_bare_id(new), _bare_id(old)}
        return len(ids) == 2 and not any(map(is_made_id, ids))

    def _take(
        self,
        index_name: str,
        keys: Callable[[Result], list[Hashable]],
        old: Result,
        judge: Callable[[Result], tuple[Likeness, bool] | None],
    ) -> Link | None:
        """Link `old` to the first free result that shares a key with it, and that `judge` accepts."""
        if (index := self._indexes.get(index_name)) is None:
            index = self._indexes[index_name] = defaultdict(list)
            for place, new in enumerate(self._file.results):
                for key in keys(new):
                    index[key].append(place)
        for key in keys(old):
            places: Iterable[int] = index.get(key, [])
            if len(index.get(key, [])) > 10:
                # Drop the linked results, so that a long list is not searched from its start each time.
                places = queue = self._queues.setdefault((index_name, key), deque())
                queue.extend(() if queue else index[key])
                while queue and queue[0] in self._taken:
                    queue.popleft()
            for place in places:
                if place not in self._taken and (verdict := judge(self._file.results[place])):
                    self._taken.add(place)
                    return Link(place, old, *verdict)
        return None


def day_contents(results: Iterable[Result]) -> dict[Hashable, list[Result]]:
    """Group results by day, under a hash of the day's players and outcomes that ignores the date.

    Each session is a group of its own.
    """
    days = defaultdict(list)
    for result in results:
        days[result.id if isinstance(result, Session) else result.dated and midnight(result.at)].append(
            result
        )
    return {hash(frozenset(Counter(map(outcome_key, day)).items())): day for day in days.values()}


def _bare_id(result: Result) -> str:
    """Return the result's id without its `SOURCE:` prefix, and without the `@TAG` that made it unique."""
    id_ = result.id.removeprefix(f"{result.source}:")
    return _TAG.sub("", id_) if "@" in id_ else id_


def _as_stored(new: Result, old: Result) -> Result:
    """Return the new result with its erased players anonymised, as they are in the stored result."""
    return new if new.players == old.players else keep_nameless(old, new)


def _likeness(new: Result, old: Result) -> Likeness:
    new = _as_stored(new, old)
    if isinstance(new, Game) and isinstance(old, Game):
        margins = new.margin == old.margin or None in (new.margin, old.margin)
        scores = (new.score == old.score and margins) or old.reason == "unfinished"
        is_same = (new.a, new.b) == (old.a, old.b) and scores
    else:
        is_same = outcome_key(new) == outcome_key(old)
    return "same" if is_same and new.dated == old.dated else "changed"


def outcome_key(result: Result) -> Hashable:
    """Return a key for the result's players and their outcomes, which ignores the order of the sides."""
    if isinstance(result, Session):
        return frozenset((frozenset(pair.players), round(pair.score, 2)) for pair in result.pairs)
    if isinstance(result, Game):
        a, b, score = result.a, result.b, result.score
        return (a, b, score) if a < b else (b, a, 1 - score)
    return frozenset((place, frozenset(players)) for place, players in placed_sides(result))


def side_places(result: Game | Match) -> list[tuple[float, int]]:
    return [(place, len(players)) for place, players in placed_sides(result)]


def _title(result: Result) -> str:
    return (result.event or "").casefold()


def _may_share_a_day(one: Result, other: Result) -> bool:
    return not (one.dated and other.dated) or midnight(one.at) == midnight(other.at)


def _are_spelled_alike(name: str, other: str) -> bool:
    if name == other or re.findall(r"\d+", name) != re.findall(r"\d+", other):
        return name == other
    is_a_typo = SequenceMatcher(None, loose_name(name), loose_name(other)).ratio() >= 0.75
    return is_a_typo or could_be_one_person(name, other)


def _is_rescored(new: Session, old: Session) -> bool:
    """Whether the new session could be a correction of the old one, rather than another session that day.

    A correction changes scores or names, but seldom both: three pairs in four keep one or the other.
    """
    fewer, more = sorted((new.pairs, old.pairs), key=len)
    pair_of = {(player, pair.round): pair for pair in more for player in pair.players if player}
    scores, shifts, strangers = {round(pair.score, 2) for pair in more}, [], 0
    for pair in fewer:
        named = set(filter(None, pair.players))  # A guest may have been named since.
        known = next((pair_of[key] for player in named if (key := (player, pair.round)) in pair_of), None)
        if known and (named <= set(known.players) or set(filter(None, known.players)) <= named):
            shifts.append(abs(pair.score - known.score))
        elif named and round(pair.score, 2) not in scores:
            strangers += 1
    is_close = new.scoring != "matchpoints" or fmean(shifts or [0]) < _RESCORING_POINTS
    return new.scoring == old.scoring and strangers <= len(fewer) // 4 and (is_close or not old.final)
