"""Removes an erased player from one event. The erasure job and exports both use these pure functions."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import structs

from gradewire.engine.state.players import is_nameless as is_nameless
from gradewire.engine.state.schema import Erasure
from gradewire.engine.state.search import plain_words
from gradewire.events.reasons import OWN_REASONS
from gradewire.events.results import Game, Match, Result, Session

AnyResult = TypeVar("AnyResult", bound=Result)

_LONG_WORD = 5


def nameless_id(number: int) -> str:
    return f"erased-{number}"


def mentions(erasure: Erasure, text: str | None) -> bool:
    """Whether a text has any one word of the player's id or names, such as a surname alone."""
    if not text or text in OWN_REASONS:
        return False
    pattern = _any_word_of(erasure.player, erasure.name or "", *erasure.former_names)
    return erasure.player in text.split() or bool(pattern.search(" ".join(plain_words(text))))


def reason_left(erasure: Erasure, reason: str | None, is_theirs: bool) -> str | None:
    """Return the reason, or None if the erasure must drop it.

    A reason is dropped if it mentions the player. In the player's own results (`is_theirs`), every reason
    that a person typed is dropped.
    """
    return None if mentions(erasure, reason) or (is_theirs and reason not in OWN_REASONS) else reason


def erase_from_result(erasure: Erasure, result: AnyResult) -> AnyResult:
    """Return the result with the player erased.

    A result that needs no change is returned as the same object.
    """
    if is_theirs := erasure.player in result.players:
        result = _with_ids(result, {erasure.player: erasure.nameless})
        kept = {name: one for name, one in result.attributes.items() if not _is_named_in(erasure, one)}
        result.stored_attributes = kept or None
    reason = reason_left(erasure, result.reason, is_theirs)
    return result if reason == result.reason else structs.replace(result, reason=reason)


def _is_named_in(erasure: Erasure, attribute: object) -> bool:
    return isinstance(attribute, str) and mentions(erasure, attribute)


def erase_from_fields(erasure: Erasure, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of an event other than a result, with the player erased."""
    erased = dict(fields)
    if fields.get("player") == erasure.player:
        for personal in ("name", "club", "reason") + (() if erasure.keeps_born else ("born",)):
            erased.pop(personal, None)
    if mentions(erasure, erased.get("reason")):
        del erased["reason"]
    for name in erased.keys() & {"player", "into", "players", "state"}:
        erased[name] = with_nameless_id(erasure, erased[name])
    return erased


def with_nameless_id(erasure: Erasure, value: Any) -> Any:
    """Replace the player's id anywhere in a JSON value, such as among the opponents in an exported state."""
    if isinstance(value, dict):
        return {name: with_nameless_id(erasure, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_nameless_id(erasure, inner) for inner in value]
    return erasure.nameless if value == erasure.player else value


def keep_nameless(stored: Result, again: AnyResult) -> AnyResult:
    """Return a repeat or a revision of a stored result, with its erased players still nameless.

    The erased id is not kept, so an id that newly takes a nameless player's place is assumed to be that
    player.
    """
    gone = [player for player in stored.players if is_nameless(player) and player not in again.players]
    if not gone:
        return again
    come = [player for player in again.players if player not in stored.players]
    if len(come) != len(gone):
        return again
    # The erasure dropped the reason and any attribute that named the player. This copy must not restore them.
    kept = {
        name: one
        for name, one in again.attributes.items()
        if name in stored.attributes or not isinstance(one, str)
    }
    renamed = _with_ids(again, dict(zip(come, gone, strict=True)))
    return structs.replace(renamed, reason=stored.reason, stored_attributes=kept or None)


def _with_ids(result: AnyResult, ids: Mapping[str, str]) -> AnyResult:
    def renamed(players: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(ids.get(player, player) for player in players)

    changes: dict[str, Any]
    if isinstance(result, Game):
        changes = dict(zip("ab", renamed((result.a, result.b)), strict=True))
    elif isinstance(result, Match):
        changes = {"sides": tuple(structs.replace(one, players=renamed(one.players)) for one in result.sides)}
    else:
        assert isinstance(result, Session)
        pairs = tuple(structs.replace(pair, players=renamed(pair.players)) for pair in result.pairs)
        changes = {"pairs": pairs, "exempt": tuple(sorted(renamed(result.exempt)))}
    return structs.replace(result, weight=result.weight_with_ids(ids), **changes)


@lru_cache(maxsize=16_384)
def _any_word_of(*names: str) -> re.Pattern[str]:
    """Return a pattern that matches any word of these names.

    A long word also matches inside another word, as in ZeldaQuixote.csv. Single letters match only if the
    names have no longer word.
    """
    words = {word for name in names for word in plain_words(name)}
    words = {word for word in words if len(word) > 1} or words
    either = (word if len(word) >= _LONG_WORD or not word.isascii() else rf"\b{word}\b" for word in words)
    return re.compile("|".join(either) or "(?!)")
