"""One pool on the real engine, in a grading officer's words."""

from itertools import count

from gradewire.events.times import format_time
from gradewire.queries.verify import verify
from gradewire.systems import system_type
from tests.support.rig import Rig, game


class League(Rig):
    """Keyword arguments are the system's settings. Each step is a batch, on an engine with an empty cache."""

    def __init__(self, system, pool="league", **settings):
        super().__init__(system_type(system).kind, pool)
        self.official_updates = []
        self._ids = count()
        self.send({"type": "pool", "system": system, "settings": settings})

    def send(self, *events):
        self.restart()
        super().send(*events)
        assert self.refusals == []
        self.official_updates += [
            grade for status, _, grade in self.updates if grade and status == "official"
        ]

    def player(self, player, grade=None, **more):
        self.send({"type": "player", "player": player, "grade": grade} | more)

    def game(self, a, b, score, on, **more):
        return game(f"g{next(self._ids)}", a, b, score, on, **more)

    def play(self, a, b, scores, on, **more):
        """One game, or one for each of a list of scores."""
        scores = scores if isinstance(scores, list) else [scores]
        self.send(*(self.game(a, b, score, on, **more) for score in scores))

    def meet(self, player, results, on, **more):
        """Games against strangers. Each result is an opponent's rating and the player's score."""
        self.send(
            *(
                self.game(player, f"stranger {next(self._ids)}", score, on, rating_b=rating, **more)
                for rating, score in results
            )
        )

    def publish(self, until):
        """The list's grades by player."""
        self.send({"type": "publish", "until": until})
        assert verify(self.view).differences == []
        return {player.id: player.official for player in self.view.players() if player.official}

    def __getitem__(self, player):
        return self.view.player(player).current

    def moved(self):
        """A new pool that starts from this one's grades and states."""
        view = self.view
        league = League(view.config.system, **view.config.settings)
        league.send({"type": "tick", "at": format_time(view.pool_state.horizon())})
        for player in view.players():
            grade, played = player.current.grade, player.current.played
            league.player(player.id, grade, played=played, state=view.carried(player.id))
        return league


def scoring(score, games):
    """Results that add up to a score."""
    return [max(0, min(1, score - game)) for game in range(games)]


def against(rating, score, games):
    return [(rating, result) for result in scoring(score, games)]
