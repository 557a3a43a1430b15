"""Describes how to read a sheet. A mapping can be shown, edited, remembered, and passed as flags."""

from hashlib import blake2b
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from gradewire import limits

Convention = Literal[
    "first-side-wins",
    "highest-wins", "lowest-wins",
    "level-is-a-draw", "level-is-a-win",
    "oldest-first", "newest-first",
    "listed-once", "listed-twice",
    "shared-places-are-ties", "shared-places-are-teams",
    "decimal-point", "decimal-comma",
]  # fmt: skip
"""A fact about a whole sheet that no single column gives."""

_Text = Annotated[str, Meta(max_length=200)]


class ColumnMapping(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Says which columns hold which fields. Known headings supply the fields that it leaves out.

    A column is named by its heading, or by its position, such as #3.
    """

    columns: dict[_Text, _Text] = field(default_factory=dict)  # From a field to its column.
    values: dict[_Text, dict[_Text, _Text]] = field(default_factory=dict)  # Field, then cell, to meaning.
    ignore: list[_Text] = field(default_factory=list)  # Columns that have no bearing on the results.
    read_as: list[Convention] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.columns or self.values or self.ignore or self.read_as)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


def parse_mapping(text: str) -> ColumnMapping:
    """Decode a mapping from JSON. Raises ValueError if it is invalid or too long."""
    if len(text) > limits.MAPPING_CHARS:
        raise ValueError(f"the mapping is over the limit of {limits.MAPPING_CHARS:,} characters")
    return msgspec.json.decode(text or "{}", type=ColumnMapping)


def headings_key(headings: list[str]) -> str:
    """Return the key under which a pool remembers the mapping for these headings."""
    text = "\n".join(" ".join(heading.casefold().split()) for heading in headings).strip("\n")
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
