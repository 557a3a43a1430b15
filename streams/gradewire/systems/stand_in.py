"""A placeholder for a pool's rule, in a process that lacks the pool's plug-in.

The pool's events and published grades can still be read. Anything that needs the rule raises
`RuleUnavailable`.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn

from pydantic import ConfigDict

from gradewire.errors import RuleUnavailable
from gradewire.events.fields import Kind
from gradewire.systems.base import AnySystem, GameSystem, SessionSystem, System, SystemSettings


class _UncheckedSettings(SystemSettings):
    model_config = ConfigDict(extra="allow")


class StandIn(System[Any, Any, Any]):
    settings_type = _UncheckedSettings
    state_type: ClassVar[Any] = Any  # Stored rows are passed through as plain lists.
    entry_type: ClassVar[Any] = Any
    starting_grade = 0.0
    reason: ClassVar[str]

    def _unavailable(self, *_: Any, **__: Any) -> NoReturn:
        raise RuleUnavailable(self.reason)

    start = rate = add = read = reset = carry = expect = gap = par = why_refused = _unavailable


def stand_in(name: str, kind: Kind, settings: Mapping[str, Any], reason: str) -> AnySystem:
    """`reason` is the message of each `RuleUnavailable` that the stand-in raises."""
    base = GameSystem if kind == "games" else SessionSystem
    system: type[AnySystem] = type(name, (StandIn, base), {"name": name, "reason": reason})
    return system(_UncheckedSettings(**settings))
