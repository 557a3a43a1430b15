"""Results, their fates, and players' histories."""

from itertools import islice

from gradewire.engine.profiles import family
from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.outputs import Grade
from gradewire.events.results import Game, Result, players_of
from gradewire.queries import result_status as fates
from gradewire.queries.view import PoolView
from gradewire.systems.base import Subject
from gradewire.web import limits
from gradewire.web.problems import NotFound
from gradewire.web.read.answers import Fate, FullFate, HistoryRow, Part, Partnership, Slice
from gradewire.web.read.sight import Sight


class Results:
    def __init__(self, view: PoolView, sight: Sight) -> None:
        self._view = view
        self._sight = sight

    def page(self, limit: int = 50, before: int | None = None) -> Slice[Fate]:
        """The latest to arrive first."""
        results: list[Result] = []
        reached = 0
        for reached, slot in islice(self._view.slots(before), limits.SCANNED_ROWS):
            if not isinstance(slot, StoredInstruction):
                if len(results) == limit:
                    reached += 1
                    break
                results.append(slot)
        self._view.lookup([result.id for result in results])
        self._view.players({player for result in results for player in players_of(result)})
        found = filter(None, (self._view.fate(result.id) for result in results))
        return Slice(list(map(self._brief, found)), reached or None)

    def fate(self, id_: str) -> FullFate:
        fate = self._view.fate(id_)
        if fate is None:
            raise NotFound(f"pool {self._view.name} has no result {id_!r}")
        return FullFate(
            **dict(self._brief(fate)),
            earlier=[self._sight.event(result) for result in fate.earlier],
            refusal=self._sight.refusal(fate.refusal, _revisions(fate)),
            changes=self._sight.grades(self._changes(fate)),
        )

    def history(self, player: str, limit: int = 50, before: int | None = None) -> Slice[HistoryRow]:
        """Newest first. Where provisional grades are hidden a page may be short."""
        self._require(player)
        rows = self._view.history(player, limit + 1, before)
        shown = self._sight.grades(rows[:limit])
        ids = [row.cause.id for row in shown if row.cause.id is not None]
        slots = {id_: slot for id_, (slot, _) in zip(ids, self._view.lookup(ids), strict=True)}
        games = (slot for slot in slots.values() if isinstance(slot, Game))
        self._view.players({one for game in games for one in players_of(game)})
        roster = self._view.pool_state.players
        own = {head.subject for head in family(roster, roster.head(player))}
        items = [
            HistoryRow(**dict(row), result=self._part(own, slots.get(row.cause.id or ""))) for row in shown
        ]
        return Slice(items, rows[limit - 1].version if len(rows) > limit else None)

    def partnerships(self, player: str, limit: int = 50, offset: int = 0) -> Slice[Partnership]:
        """Highest first."""
        self._require(player)
        found = self._view.partnerships(player)
        unseen = self._sight.unseen(one for pair, _ in found for one in pair)
        rows = [
            Partnership(**dict(grade), players=pair)
            for pair, grade in found
            if unseen.isdisjoint(pair) and self._sight.sees_status(grade.status)
        ]
        return Slice.of(rows, limit, offset)

    def _require(self, player: str) -> None:
        if not self._sight.players([player]):
            raise NotFound(f"pool {self._view.name} has no player {player!r}")

    def _brief(self, fate: fates.Fate) -> Fate:
        result = None if fate.result is None else self._sight.event(fate.result)
        censor = self._sight.refusal if fate.status == "refused" else self._sight.reason
        return Fate(
            id=fate.id, status=fate.status, reason=censor(fate.reason, _revisions(fate)), result=result
        )

    def _changes(self, fate: fates.Fate) -> list[Grade]:
        if fate.status != "running" or fate.result is None:
            return self._view.changes(fate.id)
        self._view.players(players_of(fate.result))
        players = self._view.players(dict.fromkeys(map(self._view.identity, players_of(fate.result))))
        grades = filter(None, (player.current for player in players))
        return [grade for grade in grades if grade.details.get("running") == fate.id]

    def _part(self, own: set[Subject], slot: StoredEvent | None) -> Part | None:
        """`own` is the player's id, and all that are merged into it."""
        if slot is None or isinstance(slot, StoredInstruction):
            return None
        if isinstance(slot, Game):
            score, other = (slot.score, slot.b) if slot.a in own else (1 - slot.score, slot.a)
            return Part(event=slot.event, score=score, opponent=self._seen(other))
        pairs = [pair for pair in slot.pairs if not own.isdisjoint(pair.players)]
        partners = {one for pair in pairs for one in pair.players if one not in own}
        partner = self._seen(partners.pop()) if len(partners) == 1 else None
        return Part(event=slot.event, score=pairs[0].score if len(pairs) == 1 else None, partner=partner)

    def _seen(self, id_: str | None) -> str | None:
        return None if id_ is None or self._sight.unseen([id_]) else self._view.identity(id_)


def _revisions(fate: fates.Fate) -> list[Result]:
    return [fate.result, *fate.earlier] if fate.result else []
