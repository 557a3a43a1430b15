"""What erasing a player does to one event, in the tables and in an export alike. Nothing here is stored."""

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
    """A typed reason in one of the player's own results is dropped, whatever it says."""
    return None if mentions(erasure, reason) or (is_theirs and reason not in OWN_REASONS) else reason


def erase_from_result(erasure: Erasure, result: AnyResult) -> AnyResult:
    """Returns the very same object, if it says nothing of the player."""
    if is_theirs := erasure.player in result.players:
        result = _with_ids(result, {erasure.player: erasure.nameless})
        kept = {name: one for name, one in result.attributes.items() if not _is_named_in(erasure, one)}
        result.stored_attributes = kept or None
    reason = reason_left(erasure, result.reason, is_theirs)
    return result if reason == result.reason else structs.replace(result, reason=reason)


def _is_named_in(erasure: Erasure, attribute: object) -> bool:
    return isinstance(attribute, str) and mentions(erasure, attribute)


def erase_from_fields(erasure: Erasure, fields: Mapping[str, Any]) -> dict[str, Any]:
    """For an event that is not a result."""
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
    """An id, or any JSON that may hold ids, as an exported state holds a season's opponents."""
    if isinstance(value, dict):
        return {name: with_nameless_id(erasure, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_nameless_id(erasure, inner) for inner in value]
    return erasure.nameless if value == erasure.player else value


def keep_nameless(stored: Result, again: AnyResult) -> AnyResult:
    """A repeat or a revision of a result, with its erased players still nameless.

    No old id is kept to compare with, so whoever newly stands in a nameless player's place is taken for them.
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
    """A long word also counts inside another, as in ZeldaQuixote.csv. Initials count only if they are all."""
    words = {word for name in names for word in plain_words(name)}
    words = {word for word in words if len(word) > 1} or words
    either = (word if len(word) >= _LONG_WORD or not word.isascii() else rf"\b{word}\b" for word in words)
    return re.compile("|".join(either) or "(?!)")
