"""One pool, as one viewer sees it. It remembers what it has read, so it serves one request."""

from collections.abc import Iterable, Sequence
from typing import Any

from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.times import to_datetime
from gradewire.queries.view import PoolView
from gradewire.store.reader import PoolTables
from gradewire.systems.base import GameSystem
from gradewire.systems.ngs import Ngs
from gradewire.web.problems import Invalid
from gradewire.web.read.answers import Par, PoolSummary, Prediction
from gradewire.web.read.lists import Lists
from gradewire.web.read.ranking import Ranking
from gradewire.web.read.results import Results
from gradewire.web.read.sight import Sight

Seats = Sequence[str | None]
"""A pair, or an individual. None is a guest."""


class Pool:
    def __init__(self, tables: PoolTables, heads_key: str, view: PoolView, trusted: bool) -> None:
        self.name = view.name
        self.tables = tables
        self.view = view
        """Not censored."""
        self.sight = Sight(view, trusted)
        self.ranking = Ranking(tables, heads_key, view, self.sight)
        self.results = Results(view, self.sight)
        self.lists = Lists(tables, view, self.sight)

    def summary(self) -> PoolSummary:
        view, config = self.view, self.view.config
        return PoolSummary(
            pool=self.name,
            title=config.title,
            kind=view.kind,
            system=config.system,
            settings=view.rule.settings.model_dump(mode="json"),
            date=None if view.meta.date is None else to_datetime(view.meta.date),
            players=self.ranking.size("all"),
            official_players=self.ranking.size("official"),
            running=[slot.id for slot in view.running() if not isinstance(slot, StoredInstruction)],
            hidden=config.hidden,
            hide_provisional=config.hide_provisional,
        )

    def names(self, ids: Iterable[str | None]) -> dict[str, str]:
        """The name, or else the id, of each that the viewer may see."""
        wanted = {id_ for id_ in ids if id_ is not None}
        named = {player.id: player.profile.name for player in self.sight.players(wanted)}
        return {id_: named.get(id_) or id_ for id_ in wanted - self.sight.unseen(wanted)}

    def predict(self, player_a: str, player_b: str, neutral: bool = False) -> Prediction:
        rule = self.view.rule
        if not isinstance(rule, GameSystem):
            raise Invalid(f"pool {self.name} is graded by sessions: ask for /par")
        first, second = self._states([player_a, player_b])
        gap = rule.gap(first, second, self.view.pool_state.horizon(), neutral)
        return Prediction(player_a=player_a, player_b=player_b, expected=rule.expect(gap), gap=gap)

    def pars(self, pairs: Sequence[Seats]) -> list[Par]:
        """Each pair's par against the others, or that of one alone against an average field."""
        rule, at = self.view.rule, self.view.pool_state.horizon()
        if not isinstance(rule, Ngs):
            raise Invalid(f"pool {self.name} is rated by games: ask for /predict")
        self.sight.players({player for pair in pairs for player in pair if player})
        states = [self._states(pair) for pair in pairs]
        return [
            Par(players=list(pair), par=rule.par_of(states[index], states[:index] + states[index + 1 :], at))
            for index, pair in enumerate(pairs)
        ]

    def _states(self, seats: Seats) -> list[Any]:
        """A prediction gives a grade away, so it needs one that the viewer may see."""
        for id_ in filter(None, seats):
            if not any(self.sight.grade_json(player) for player in self.sight.players([id_])):
                self.ranking.player(id_)
        return [None if id_ is None else self.view.state(id_) for id_ in seats]
