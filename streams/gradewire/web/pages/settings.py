"""A system's settings in a reader's words."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from gradewire.systems.phrases import number


class DescribedSetting(NamedTuple):
    label: str
    meaning: str
    lines: list[str]
    """Its value. A list has a line for each item."""


def described_settings(settings: BaseModel) -> list[DescribedSetting]:
    """Those that are set."""
    fields = type(settings).model_fields
    return [
        DescribedSetting(
            _label(name).capitalize(),
            fields[name].description or "",
            [_words(item) for item in (value if isinstance(value, list) else [value])],
        )
        for name, value in settings.model_dump(mode="json").items()
        if value is not None and value != []
    ]


def _label(name: str) -> str:
    return " ".join("K" if word == "k" else word for word in name.split("_"))


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_label(name)} {_words(item)}" for name, item in value.items() if item is not None)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value, 4) if isinstance(value, int | float) else str(value)
