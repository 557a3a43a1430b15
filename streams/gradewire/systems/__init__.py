"""The rating systems, by name."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from gradewire.events.fields import Kind
from gradewire.events.parse import explain
from gradewire.systems.base import AnySystem
from gradewire.systems.display import Display

SYSTEMS = {
    "elo": "elo.rule.Elo",
    "glicko2": "glicko2.rule.Glicko2",
    "weng-lin": "weng_lin.rule.WengLin",
    "elo-season": "fide.elo_season.EloSeason",
    "fide": "fide.rule.Fide",
    "fide-2001": "fide.rule_2001.Fide2001",
    "ecf": "ecf.rule.Ecf",
    "ngs": "ngs.rule.Ngs",
    "ngs-ebu": "ngs.rule.NgsEbu",
    "performance-grade": "ngs.rule.PerformanceGrade",
}
"""Each system's module and class in this package."""

DEFAULT_SYSTEM: dict[Kind, str] = {"games": "elo", "sessions": "ngs"}


def system_type(name: str) -> type[AnySystem]:
    if name not in SYSTEMS:
        raise ValueError(f"there is no system {name!r}; the systems are {', '.join(SYSTEMS)}")
    module, _, attribute = SYSTEMS[name].rpartition(".")
    found: type[AnySystem] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found


def make_system(name: str, settings: Mapping[str, Any]) -> AnySystem:
    """Raises ValueError, with the valid names, for a wrong system or setting."""
    system = system_type(name)
    valid = system.settings_type.model_fields
    if unknown := [setting for setting in settings if setting not in valid]:
        raise ValueError(f"{name} has no setting {unknown[0]!r:.60}; its settings are {', '.join(valid)}")
    try:
        return system(system.settings_type.model_validate(settings))
    except ValidationError as error:
        raise ValueError(f"{name} settings: {explain(error)}") from None


@cache
def display_of(name: str) -> Display:
    """How a system is shown with its default settings. A pool's own is `rule.display`."""
    return make_system(name, {}).display
