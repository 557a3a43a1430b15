"""The rating systems, by name."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import ValidationError

from gradewire.events.fields import Kind
from gradewire.events.parse import explain
from gradewire.systems.base import AnySystem
from gradewire.systems.display import Display
from gradewire.systems.registry import SYSTEMS, system_type

__all__ = ["DEFAULT_SYSTEM", "SYSTEMS", "display_of", "make_system", "system_type"]

DEFAULT_SYSTEM: dict[Kind, str] = {"games": "elo", "sessions": "ngs"}


def make_system(name: str, settings: Mapping[str, Any]) -> AnySystem:
    """Return a rule. Raises ValueError, which lists the valid names, for a wrong system or setting."""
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
    """Return a system's display under its default settings. For a pool's own, use `rule.display`."""
    return make_system(name, {}).display if name in SYSTEMS else Display(name, None, 0.0)
