"""How to read a sheet, as a plain value that can be shown, edited, remembered and passed as flags."""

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
"""Something about a whole sheet that no one column says."""

_Text = Annotated[str, Meta(max_length=200)]


class ColumnMapping(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A column is named by its heading, or as #3 by its place. Known headings fill in what is left out."""

    columns: dict[_Text, _Text] = field(default_factory=dict)  # From a field to its column.
    values: dict[_Text, dict[_Text, _Text]] = field(
        default_factory=dict
    )  # By field: a cell, and its meaning.
    ignore: list[_Text] = field(default_factory=list)  # Columns that have no bearing on the results.
    read_as: list[Convention] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.columns or self.values or self.ignore or self.read_as)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


def parse_mapping(text: str) -> ColumnMapping:
    """Raises ValueError."""
    if len(text) > limits.MAPPING_CHARS:
        raise ValueError(f"the mapping is over the limit of {limits.MAPPING_CHARS:,} characters")
    return msgspec.json.decode(text or "{}", type=ColumnMapping)


def headings_key(headings: list[str]) -> str:
    """The key under which a pool remembers the mapping for these headings."""
    text = "\n".join(" ".join(heading.casefold().split()) for heading in headings).strip("\n")
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
