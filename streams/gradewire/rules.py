"""The base classes of a rating rule, and the types in its methods. docs/plug-ins.md shows how to write one.

The built-in rules take their base classes from here too.
"""

from gradewire.events.results import Game, Match, Session
from gradewire.systems.base import (
    Forecast,
    GameSystem,
    Packed,
    Reading,
    SessionSystem,
    Start,
    Subject,
    SystemSettings,
)
from gradewire.systems.display import Display
from gradewire.systems.matches import MatchSystem
from gradewire.systems.tuning import Tuning

__all__ = [
    "Display",
    "Forecast",
    "Game",
    "GameSystem",
    "Match",
    "MatchSystem",
    "Packed",
    "Reading",
    "Session",
    "SessionSystem",
    "Start",
    "Subject",
    "SystemSettings",
    "Tuning",
]
