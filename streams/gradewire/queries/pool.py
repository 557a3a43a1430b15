"""One pool, as one viewer sees it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.results import Game
from gradewire.events.times import to_datetime
from gradewire.queries.active_ranking import ActiveRanking
from gradewire.queries.answers import Par, PoolSummary, Prediction
from gradewire.queries.errors import BadQuery
from gradewire.queries.history import Histories
from gradewire.queries.lists import Lists
from gradewire.queries.matchmaking import contenders
from gradewire.queries.privacy import Privacy
from gradewire.queries.ranking import Ranking
from gradewire.queries.results import Results
from gradewire.queries.seasons import FinalTable
from gradewire.queries.snapshot import Snapshot
from gradewire.queries.view import PoolView
from gradewire.rights import Rights
from gradewire.systems.base import GameSystem, SessionSystem

Seats = Sequence[str | None]
"""A pair, or an individual. None is a guest."""

_SET_ASIDE = "its rating system failed, or is not installed"  # The cause itself may name a private player.


class VisiblePool:
    """A pool without what its viewer may not see. It caches what it reads, so use it for one request."""

    def __init__(self, snapshot: Snapshot, rights: Rights) -> None:
        self.name = snapshot.name
        self.snapshot = snapshot
        self.privacy = Privacy(snapshot, rights)
        self.ranking = Ranking(snapshot, self.privacy)

    @property
    def view(self) -> PoolView:
        """The whole pool, with nothing hidden."""
        return self.snapshot.view

    @property
    def results(self) -> Results:
        return Results(self.view, self.privacy)

    @property
    def histories(self) -> Histories:
        return Histories(self.view, self.privacy)

    @cached_property
    def active_ranking(self) -> ActiveRanking:
        return ActiveRanking(self.ranking, self.view.rule)

    @property
    def lists(self) -> Lists:
        return Lists(self.snapshot, self.privacy)

    def final_table(self, season: int) -> FinalTable:
        return FinalTable(self.snapshot, self.privacy, season)

    def summary(self) -> PoolSummary:
        sizes = self.ranking.sizes()
        view, config = self.view, self.view.config
        return PoolSummary(
            pool=self.name,
            title=config.title,
            kind=view.kind,
            system=config.system,
            settings=view.rule.settings.model_dump(mode="json"),
            date=None if view.status.date is None else to_datetime(view.status.date),
            players=sizes["all"],
            official_players=sizes["official"],
            running=self.privacy.ids.shown(
                [slot.id for slot in view.running() if not isinstance(slot, StoredInstruction)]
            ),
            hidden=config.hidden,
            hide_provisional=config.hide_provisional,
            replaying=False,  # A pool cannot be read while it is being restored.
            correcting=view.correcting,
            set_aside=view.status.set_aside
            and (view.status.set_aside if self.privacy.sees_all else _SET_ASIDE),
            sealed_until=None if view.status.sealed_until is None else to_datetime(view.status.sealed_until),
        )

    def names(self, ids: Iterable[str | None]) -> dict[str, str]:
        """The display name of each player that the viewer may see, by id. The id stands in for no name."""
        wanted = list(dict.fromkeys(id_ for id_ in ids if id_ is not None))
        hidden = self.privacy.hidden(wanted)
        named = {player.id: player.profile.name for player in self.view.players(wanted)}
        return {id_: named.get(id_) or id_ for id_ in wanted if id_ not in hidden}

    def predict(
        self, player_a: str, player_b: str, neutral: bool = False, advantage: float = 0
    ) -> Prediction:
        rule = self.view.rule
        if not isinstance(rule, GameSystem):
            raise BadQuery(f"pool {self.name} is graded by sessions: ask for /par")
        game = Game("", self.view.date, player_a, player_b, 0.5, neutral=neutral, advantage=advantage or None)
        if why := rule.why_refused(game):
            raise BadQuery(why)
        gap = rule.gap_in(game, self._states([player_a, player_b]))
        return Prediction(player_a=player_a, player_b=player_b, expected=rule.expect(gap), gap=gap)

    def pars(self, pairs: Sequence[Seats]) -> list[Par]:
        """Each pair's par against the other pairs. A single pair's par is against an average field."""
        rule, at = self.view.rule, self.view.date
        if not isinstance(rule, SessionSystem):
            raise BadQuery(f"pool {self.name} is rated by games: ask for /predict")
        self.view.fetch_players(player for pair in pairs for player in pair if player)
        states = [self._states(pair) for pair in pairs]
        return [
            Par(players=list(pair), par=rule.par_of(states[index], states[:index] + states[index + 1 :], at))
            for index, pair in enumerate(pairs)
        ]

    def _states(self, seats: Seats) -> list[Any]:
        players = contenders(self.view, self.privacy, (id_ for id_ in seats if id_ is not None))
        return [None if id_ is None else players[id_].state for id_ in seats]
