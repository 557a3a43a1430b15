"""Checks a state that a `player` event brings in from an export."""

from typing import TypeVar

from pydantic import ValidationError

from gradewire.events.parse import explain
from gradewire.systems.base import Settings, Start

M = TypeVar("M", bound=Settings)


def carried(model: type[M], start: Start) -> M:
    """`start.state` as a model whose fields all have defaults. Raises ValueError with the cause."""
    try:
        return model.model_validate(start.state or {})
    except ValidationError as error:
        raise ValueError(f"state: {explain(error)}") from None
