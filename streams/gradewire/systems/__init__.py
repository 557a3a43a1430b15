"""The rating systems, by name."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from gradewire.events.fields import Kind
from gradewire.events.parse import explain
from gradewire.systems.base import AnySystem

SYSTEMS = {
    "elo": "elo.Elo",
    "glicko2": "glicko2.Glicko2",
    "elo-season": "elo_season.EloSeason",
    "fide": "fide.Fide",
    "fide-2001": "fide_2001.Fide2001",
    "ecf": "ecf.Ecf",
    "ngs": "ngs.Ngs",
    "ngs-ebu": "ngs.NgsEbu",
    "performance-grade": "ngs.PerformanceGrade",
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
