"""Separates a site's own extra fields, which are allowed, from misspellings of Gradewire's fields."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, get_args

from pydantic import BaseModel

from gradewire import limits
from gradewire.events.models import Instruction, PairScore, SideResult

_PARTS: dict[str, type[BaseModel]] = {"sides": SideResult, "pairs": PairScore}
_INSTRUCTIONS: tuple[type[BaseModel], ...] = get_args(Instruction)
# A near miss of a shorter name is usually another word, such as `time` for `type`.
_SHORTEST_TO_MISTYPE = 5


def extra_fields(model: type[BaseModel], fields: Mapping[str, Any], place: str = "") -> tuple[str, ...]:
    """Return the names of the fields that the model will ignore, except those that are null or false.

    Raises ValueError for a field that the sender clearly meant to have an effect.
    """
    known, extra = _fields_of(model), list[str]()
    for name, value in fields.items():
        if value is None:
            continue
        if name not in known:
            name = str(name)[: limits.TEXT_CHARS].encode(errors="replace").decode()
            _refuse_if_meant(model, name, fields, place)
            extra += [] if value is False else [place + name]
        elif name in _PARTS and isinstance(value, list):
            parts = (part for part in value if isinstance(part, Mapping))
            extra += (inner for part in parts for inner in extra_fields(_PARTS[name], part, f"{name}."))
    return tuple(dict.fromkeys(extra))


def _refuse_if_meant(model: type[BaseModel], name: str, fields: Mapping[str, Any], place: str) -> None:
    """Raise ValueError for a misspelt field, or for a field of another type of instruction.

    If the real field is present too, a similar name is the site's own, such as `_id` beside `id`.
    """
    for meant in _near_misses(model, name):
        if fields.get(meant) is None:
            raise ValueError(f"{place}{name} is not a field: did you mean {meant}?")
    if model in _INSTRUCTIONS and (owners := [one for one in _INSTRUCTIONS if name in _fields_of(one)]):
        types = " or ".join(one.model_fields["type"].default for one in owners)
        own_type = model.model_fields["type"].default
        raise ValueError(
            f"{name} is a field of {types} events, and would do nothing in this {own_type} event"
        )


@lru_cache
def _fields_of(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(model.model_fields)


@lru_cache(maxsize=4096)
def _near_misses(model: type[BaseModel], name: str) -> list[str]:
    """Return the fields that differ from `name` only in case, punctuation, a leading "is" or one typo."""
    given = re.sub(r"[\W_]", "", name.casefold())
    return [
        known
        for known in model.model_fields
        if known.replace("_", "") in (given, given.removeprefix("is")) or _is_typo(given, known)
    ]


def _is_typo(given: str, known: str) -> bool:
    """Return whether two names differ by one missing, added, wrong or swapped letter.

    The first letter must match, since `season` is not a typo for `reason`. So must the side in a name such as
    `rating_a`, since `rating` and `player_c` are not typos either.
    """
    if len(known) < _SHORTEST_TO_MISTYPE or given[:1] != known[0]:
        return False
    if known.endswith(("_a", "_b")) and given[-1] != known[-1]:
        return False
    return not _with_a_letter_dropped(given).isdisjoint(_with_a_letter_dropped(known.replace("_", "")))


def _with_a_letter_dropped(word: str) -> set[str]:
    return {word[:place] + word[place + 1 :] for place in range(len(word) + 1)}
