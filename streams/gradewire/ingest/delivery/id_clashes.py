"""Keeps a file from overwriting another file's results, where the two only happen to share ids."""

import re
from collections import Counter, defaultdict
from itertools import count
from typing import NamedTuple

from gradewire.events.results import Game, Match, Result, Session
from gradewire.events.times import DAY, format_time
from gradewire.ingest.delivery.describe import describe
from gradewire.ingest.delivery.outgoing import OutgoingEvent, results_of
from gradewire.ingest.formats.ids import digest, is_made_id, same_session, session_ids, source_from
from gradewire.queries.view import PoolView

_SET_APART = re.compile(r"@(?:\d{4}-\d\d-\d\d|[0-9a-f]{6}|game|match)$")
_COUNTED_ID = re.compile(r"\D*\d{1,4}")  # Such as 7 or m1, which another day's file may use again.


class _Clash(NamedTuple):
    """A result of the file, and the one that the pool holds under its id."""

    new: Result
    old: Result

    @property
    def has_other_day(self) -> bool:
        return self.new.dated and self.old.dated and self.new.at // DAY != self.old.at // DAY

    @property
    def has_other_players(self) -> bool:
        return set(self.new.players) != set(self.old.players)

    @property
    def is_another_field(self) -> bool:
        """Two clubs' races may share a date and a number, and so an id. Their runners differ."""
        new, old = set(self.new.players), set(self.old.players)
        return bool(is_made_id(self.new.id)) and 2 * len(new & old) < min(len(new), len(old))

    @property
    def is_vague(self) -> bool:
        """With no time or round, a rematch on the same day has the first game's id."""
        return self.new.dated and self.new.at % DAY == 0 and not self.new.sequence

    @property
    def differences(self) -> int:
        return self.has_other_day + self.has_other_players + (_scores(self.new) != _scores(self.old))


class IdClashes:
    """For one file and one pool. A result that is another game than its id's gets the id ID@TAG."""

    def __init__(self, source: str, is_named: bool, may_be_reread: bool) -> None:
        """`is_named` if the sender gave the source by --id, which is trusted."""
        self._may_be_reread = may_be_reread
        self.source = source
        self._made_source, self._is_named = source, is_named
        self._has_begun = is_named
        self._other_files: dict[str | None, bool] = {}
        self._has_warned = False

    def resolve(self, view: PoolView, chunk: list[OutgoingEvent]) -> None:
        for outgoing, result in results_of(chunk):
            if isinstance(result, Session) and is_made_id(result.id) and not self._is_named:
                _number_second_session(view, outgoing, result)
        own = [(o, r) for o, r in results_of(chunk) if not (isinstance(r, Session) and is_made_id(r.id))]
        results = [result for _, result in own]
        stored = [old for old, _ in view.lookup([result.id for result in results])]
        clashes = [
            (outgoing, _Clash(new, old))
            for (outgoing, new), old in zip(own, stored, strict=True)
            if isinstance(old, Result)
        ]
        if results and not self._has_begun:
            self._has_begun = True
            is_a_repeat = len(clashes) == len(results) and not any(clash.differences for _, clash in clashes)
            if not (is_a_repeat and results[0].dated):
                self.source = self._own_source(view, results)
        if self.source != self._made_source:
            for outgoing, _ in own:
                outgoing.amend(source=self.source)
        self._judge_files([clash for _, clash in clashes], results)
        self._set_apart(
            view,
            [
                one
                for one in clashes
                if one[1].old.source != self.source or one[1].old.type != one[1].new.type
            ],
        )

    def _own_source(self, view: PoolView, results: list[Result]) -> str:
        """A source is made from a file's first game, which another file may share. Then it is numbered."""
        by_id = {result.id: result for result in results}
        for number in count(1):
            source = self._made_source if number == 1 else source_from(self._made_source, number)
            earlier = [old for old in view.results_from(source) if not old.voided]
            clashes = [
                _Clash(by_id[id_], old) for old in earlier if (id_ := _SET_APART.sub("", old.id)) in by_id
            ]
            if not earlier:
                return source
            self._other_files[source] = self._is_another(clashes, results, len(earlier))
            # Results added to a file that this one does not correct would make it seem to, next time.
            only_overlaps = len(clashes) < len(results) and 2 * len(clashes) <= len(earlier)
            if not (self._other_files[source] or only_overlaps):
                return source
        raise AssertionError

    def _judge_files(self, clashes: list[_Clash], results: list[Result]) -> None:
        by_source = defaultdict(list)
        for clash in clashes:
            by_source[clash.old.source].append(clash)
        for source in by_source.keys() - self._other_files.keys():
            self._other_files[source] = self._is_another(by_source[source], results, len(by_source[source]))

    def _is_another(self, clashes: list[_Clash], results: list[Result], earlier_size: int) -> bool:
        is_second_leg = not self._may_be_reread and _is_second_leg(clashes)
        return is_second_leg or _is_another_file(clashes, results, earlier_size)

    def _set_apart(self, view: PoolView, clashes: list[tuple[OutgoingEvent, _Clash]]) -> None:
        ids = [f"{clash.new.id}@{self._tag(clash)}" for _, clash in clashes]
        for (outgoing, clash), id_, (earlier, _) in zip(clashes, ids, view.lookup(ids), strict=True):
            is_same_game = clash.new.dated and not (
                clash.differences or (clash.is_vague and is_made_id(clash.new.id))
            )
            is_unrelated = (clash.has_other_day and clash.has_other_players) or clash.is_another_field
            is_other_game = is_unrelated or (
                self._other_files[clash.old.source] and not is_same_game and clash.old.source != self.source
            )
            if earlier is None and is_other_game and not self._has_warned:
                self._has_warned = True
                self._warn(outgoing, clash)
            if earlier is not None or is_other_game or clash.new.type != clash.old.type:
                outgoing.amend(id=id_)

    def _tag(self, clash: _Clash) -> str:
        if clash.has_other_day:
            return format_time(clash.new.at)[:10]
        return clash.new.type if clash.new.type != clash.old.type else digest(self.source)[:6]

    def _warn(self, outgoing: OutgoingEvent, clash: _Clash) -> None:
        earlier = f"an earlier file's result has the same id ({describe(clash.old, {})})"
        if not is_made_id(clash.new.id):
            advice = f"if this one corrects it, void {clash.old.id!r}"
            outgoing.warn(f"{earlier}, but this may be another game, so both count: {advice}")
        elif source := clash.old.source:
            text = f"the files differ too much for one to correct the other, so both count: --id {source}"
            advice = "says that this one replaces it. Undo this sending first, if it was made"
            outgoing.warn(f"{earlier}, but {text} {advice}", {"id": source})


def _is_another_file(clashes: list[_Clash], results: list[Result], earlier_size: int) -> bool:
    """Whether the results that two files share ids for are other games, and no corrections."""
    agreeing = sum(not clash.differences for clash in clashes)
    if not results[0].dated:
        mends_a_tiny_file = len(clashes) == len(results) == earlier_size <= 2 and all(
            clash.differences < 2 for clash in clashes
        )
        return 2 * agreeing <= min(earlier_size, len(results)) and not mends_a_tiny_file
    if not clashes or (agreeing and is_made_id(clashes[0].new.id)):
        return False
    if not is_made_id(clashes[0].new.id):  # The files' own ids, which may each count from 1.
        if len(clashes) == 1 and clashes[0].has_other_day and _COUNTED_ID.fullmatch(clashes[0].new.id):
            return True
        unrelated = [clash for clash in clashes if clash.differences > 1]
        is_enough = len(unrelated) > 1 or any(
            clash.has_other_day and clash.has_other_players for clash in unrelated
        )
        # A mended name changes each of its games in the same way.
        changes = {frozenset(clash.new.players) - frozenset(clash.old.players) for clash in clashes}
        has_other_players = not agreeing and 2 * len(changes - {frozenset()}) > max(2, len(clashes))
        return has_other_players or (is_enough and 2 * len(unrelated) >= len(clashes))
    # A rematch shows in a file of that day's other games.
    games_by_day = Counter(result.at for result in results)
    is_vague = all(clash.is_vague for clash in clashes)
    return is_vague and all(games_by_day[clash.new.at] > 2 * len(clashes) for clash in clashes)


def _is_second_leg(clashes: list[_Clash]) -> bool:
    """Whether one day's pairings come again with other winners. A correction changes fewer than that."""
    changed = sum(
        clash.is_vague and clash.new.rated and clash.old.rated and _scores(clash.new) != _scores(clash.old)
        for clash in clashes
        if is_made_id(clash.new.id)
    )
    return changed > 1 and 2 * changed > len(clashes)


def _scores(result: Result) -> object:
    if isinstance(result, Game):
        return result.score if result.a < result.b else 1 - result.score  # Whichever of them had White.
    return result.places if isinstance(result, Match) else [pair.score for pair in result.pairs]


def _number_second_session(view: PoolView, outgoing: OutgoingEvent, session: Session) -> None:
    """Two sessions of one day may have nothing but their pairs to tell them apart. The second is ID-2."""
    for id_ in session_ids(session.id):
        ((old, _),) = view.lookup([id_])
        if not isinstance(old, Session) or not old.final or same_session(old.pairs, session.pairs):
            if id_ != session.id:
                outgoing.amend(id=id_, source=id_)
            if id_ != session.id and old is None:
                outgoing.warn(
                    f"session {session.id} has the same date and title but other pairs, so this one counts "
                    f"beside it, as {id_}: if it was meant as a correction, void the first",
                    {"id": session.id},
                )
            return
