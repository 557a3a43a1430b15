"""Glicko-2 and Weng-Lin as release 2 had them.

Release 2 rounded a player's uncertainty to `precision`, which could stop the uncertainty from falling. An
upgrade replays old records by these rules, so that published lists and sealed results come out as they were.
It then rates the open results again by today's rules.
"""

from gradewire.engine.processor import PoolProcessor
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import Config
from gradewire.systems.base import AnySystem
from gradewire.systems.glicko2.rule import Glicko2
from gradewire.systems.rulebook import Rulebook
from gradewire.systems.weng_lin.rule import WengLin
from gradewire.systems.weng_lin.settings import WengLinSettings


class _OldGlicko2(Glicko2):
    least_deviation_places = least_volatility_places = 0


class _OldWengLin(WengLin):
    def __init__(self, settings: WengLinSettings) -> None:
        super().__init__(settings)
        self.mu_places = self.sigma_places = settings.precision


class _OldRulebook(Rulebook):
    def __init__(self, config: Config) -> None:
        super().__init__(config.system, config.settings, config.changes)
        rules, self._rules = self._rules, list(map(_as_it_was, self._rules))
        self.base = self._rules[0]
        self.has_been_corrected = any(old is not new for old, new in zip(self._rules, rules, strict=True))


class OldProcessor(PoolProcessor):
    def _open(self, pool: PoolState) -> None:
        pool.rulebook_for = _OldRulebook
        if has_been_corrected(pool.config):
            pool.configure(pool.config)
        super()._open(pool)


def has_been_corrected(config: Config) -> bool:
    """Whether today's rule rates a pool with these settings differently."""
    return _OldRulebook(config).has_been_corrected


def _as_it_was(rule: AnySystem) -> AnySystem:
    places = getattr(rule.settings, "precision", None)
    if isinstance(rule, Glicko2) and places is not None and places < 3:
        return _OldGlicko2(rule.settings)
    if isinstance(rule, WengLin) and rule.sigma_places != places:
        return _OldWengLin(rule.settings)
    return rule
