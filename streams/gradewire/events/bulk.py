"""Many games at once, a column at a time, so that every loop runs in C. It gives what `parse` would."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import eq, floordiv, sub
from typing import Any

import msgspec
from msgspec.structs import astuple

from gradewire import limits
from gradewire.events.fields import SCORES
from gradewire.events.parse import Record, _decode_plain, _encode, _is_pool_name, _PlainGame
from gradewire.events.results import Game
from gradewire.events.times import EARLIEST, parse_time

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def parse_games(values: Sequence[bytes], timestamp: int) -> list[Record] | None:
    """None unless all are well-formed games, dated before `timestamp`. Every offset is 0."""
    if max(map(len, values)) > limits.RECORD_BYTES:
        return None
    return _records(lambda: list(map(_decode_plain, values)), timestamp)


def check_games(events: Sequence[dict[str, Any]], timestamp: int) -> list[Record] | None:
    """As `parse_games`, for events that are already decoded."""

    def convert() -> list[_PlainGame]:
        games = msgspec.convert(events, list[_PlainGame])
        _encode(games)  # Raises for half of a surrogate pair.
        return games

    return _records(convert, timestamp)


def _records(decode: Callable[[], list[_PlainGame]], timestamp: int) -> list[Record] | None:
    try:
        column = dict(
            zip(_PlainGame.__struct_fields__, zip(*map(astuple, decode()), strict=True), strict=True)
        )
        times = _times(column["played_at"])
        scores = list(map(SCORES.__getitem__, column["score"]))
        starts = {text: None if text is None else parse_time(text) for text in set(column["event_start"])}
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.DecodeError):
        return None
    pools, a, b = column["pool"], column["player_a"], column["player_b"]
    if not EARLIEST <= min(times) <= max(times) <= timestamp or any(map(eq, a, b)):
        return None
    if not all(map(_is_pool_name, set(pools))):
        return None
    made = {"at": times, "a": a, "b": b, "score": scores, "dated": repeat(True), "voided": repeat(False)}
    fields = column | made | {"event_start": map(starts.__getitem__, column["event_start"])}
    return list(map(Record, repeat(0), pools, map(Game, *(fields[name] for name in Game.__struct_fields__))))


def _times(texts: Sequence[str]) -> list[int]:
    moments = list(map(datetime.fromisoformat, texts))
    epoch = _EPOCH if moments[0].tzinfo else _EPOCH.replace(tzinfo=None)  # A mix raises TypeError.
    return list(map(floordiv, map(sub, moments, repeat(epoch)), repeat(_MICROSECOND)))
