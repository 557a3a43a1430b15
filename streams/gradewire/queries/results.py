"""Results, what became of them, and players' histories."""

from itertools import islice

from gradewire.engine.state.schema import StoredEvent, StoredInstruction
from gradewire.events.outputs import Grade
from gradewire.events.results import Game, Result
from gradewire.queries import limits
from gradewire.queries.answers import (
    HistoryRow,
    Paged,
    Participation,
    Partnership,
    ResultDetail,
    ResultSummary,
)
from gradewire.queries.errors import NotFound
from gradewire.queries.privacy import Privacy
from gradewire.queries.result_status import ResultStatus
from gradewire.queries.view import PoolView


class Results:
    def __init__(self, view: PoolView, privacy: Privacy) -> None:
        self._view = view
        self._privacy = privacy

    def page(self, limit: int = 50, before: int | None = None) -> Paged[ResultSummary]:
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
        self._view.fetch_players({player for result in results for player in result.players})
        statuses = filter(None, (self._view.result_status(result.id) for result in results))
        return Paged(list(map(self._summary, statuses)), reached or None)

    def detail(self, id_: str) -> ResultDetail:
        found = self._view.result_status(id_)
        if found is None:
            raise NotFound(f"pool {self._view.name} has no result {id_!r}")
        return ResultDetail(
            **dict(self._summary(found)),
            earlier=[self._privacy.event(result) for result in found.earlier],
            refusal=self._refusal(found) if found.refusal else None,
            changes=self._privacy.grades(self._changes(found)),
        )

    def history(self, player: str, limit: int = 50, before: int | None = None) -> Paged[HistoryRow]:
        """Newest first. Where provisional grades are hidden a page may be short."""
        self._require(player)
        rows = self._view.history(player, limit + 1, before)
        shown = self._privacy.grades(rows[:limit])
        ids = [row.cause.id for row in shown if row.cause.id is not None]
        slots = {id_: slot for id_, (slot, _) in zip(ids, self._view.lookup(ids), strict=True)}
        games = (slot for slot in slots.values() if isinstance(slot, Game))
        self._view.fetch_players({one for game in games for one in game.players})
        own = self._view.aliases(player)
        items = [
            HistoryRow(**dict(row), result=self._participation(own, slots.get(row.cause.id or "")))
            for row in shown
        ]
        return Paged(items, rows[limit - 1].version if len(rows) > limit else None)

    def partnerships(self, player: str, limit: int = 50, offset: int = 0) -> Paged[Partnership]:
        """Highest first."""
        self._require(player)
        found = self._view.partnerships(player)
        hidden = self._privacy.hidden(one for pair, _ in found for one in pair)
        rows = [
            Partnership(**dict(grade), players=pair)
            for pair, grade in found
            if hidden.isdisjoint(pair) and self._privacy.sees_status(grade.status)
        ]
        return Paged.of(rows, limit, offset)

    def _require(self, player: str) -> None:
        if not self._privacy.players([player]):
            raise NotFound(f"pool {self._view.name} has no player {player!r}")

    def _summary(self, found: ResultStatus) -> ResultSummary:
        result = None if found.result is None else self._privacy.event(found.result)
        if found.status == "refused":
            reason = self._refusal(found)
        else:
            reason = self._privacy.reason(found.reason, _players_in(found))
        return ResultSummary(id=found.id, status=found.status, reason=reason, result=result)

    def _refusal(self, found: ResultStatus) -> str | None:
        return self._privacy.refusal(found.record, _players_in(found))

    def _changes(self, found: ResultStatus) -> list[Grade]:
        if found.status != "running" or found.result is None:
            return self._view.changes(found.id)
        self._view.fetch_players(found.result.players)
        players = self._view.players(dict.fromkeys(map(self._view.identity, found.result.players)))
        grades = filter(None, (player.current for player in players))
        return [grade for grade in grades if grade.details.get("running") == found.id]

    def _participation(self, own: set[str], slot: StoredEvent | None) -> Participation | None:
        """`own` is the player's id, and all that are merged into it."""
        if slot is None or isinstance(slot, StoredInstruction):
            return None
        if isinstance(slot, Game):
            score, other = (slot.score, slot.b) if slot.a in own else (1 - slot.score, slot.a)
            return Participation(event=slot.event, score=score, opponent=self._seen(other))
        pairs = [pair for pair in slot.pairs if not own.isdisjoint(pair.players)]
        partners = {one for pair in pairs for one in pair.players if one not in own}
        partner = self._seen(partners.pop()) if len(partners) == 1 else None
        return Participation(
            event=slot.event, score=pairs[0].score if len(pairs) == 1 else None, partner=partner
        )

    def _seen(self, id_: str | None) -> str | None:
        return None if id_ is None or self._privacy.hidden([id_]) else self._view.identity(id_)


def _players_in(found: ResultStatus) -> list[str]:
    """Those of any of a result's revisions."""
    revisions = [found.result, *found.earlier] if found.result else []
    return [player for result in revisions for player in result.players]
