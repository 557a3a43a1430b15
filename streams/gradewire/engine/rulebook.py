"""The rulebook of a configuration, for the backtest."""

from gradewire.engine.state.schema import Config
from gradewire.systems.changes import usable_start as usable

__all__ = ["Rulebook", "usable"]

Rulebook = Config.rulebook
