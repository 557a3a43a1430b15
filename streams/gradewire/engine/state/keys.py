"""A key gives a timeline's row its place in time. Keys are bytes that sort by time, rank and arrival."""

from collections.abc import Iterator
from itertools import chain
from struct import Struct

from gradewire.events.results import Result

_LAYOUT = Struct(">QII")
_TIME_BIAS = 1 << 62

# The ranks at one instant: a period closes first, then grades are changed, then results follow by sequence.
_CLOSE, _CHANGE, _FIRST_RESULT = 0, 1, 2
_SEQUENCE_BIAS = 1 << 31

SIZE = _LAYOUT.size
BEGINNING = bytes(SIZE)

_pack = _LAYOUT.pack
_each = Struct(f"{SIZE}s").iter_unpack


def of_result(result: Result, arrival: int) -> bytes:
    return _pack(result.at + _TIME_BIAS, result.sequence + _SEQUENCE_BIAS, arrival)


def of_change(at: int, arrival: int) -> bytes:
    """Return the key of a set grade, an adjustment or a new season."""
    return _pack(at + _TIME_BIAS, _CHANGE, arrival)


def first_at(at: int) -> bytes:
    """Return the lowest key at a time, which is also the key of a period's close."""
    return _pack(at + _TIME_BIAS, _CLOSE, 0)


def after_close_at(at: int) -> bytes:
    return of_change(at, 0)


def before_results_at(at: int) -> bytes:
    return _pack(at + _TIME_BIAS, _FIRST_RESULT, 0)


def unpack(key: bytes) -> tuple[int, int | None]:
    """Return a key's time and its event's arrival number. A close has None for the arrival number."""
    time, rank, arrival = _LAYOUT.unpack(key)
    return time - _TIME_BIAS, None if rank == _CLOSE else arrival


def is_close(key: bytes) -> bool:
    return bool(_LAYOUT.unpack(key)[1] == _CLOSE)


def is_change(key: bytes) -> bool:
    return bool(_LAYOUT.unpack(key)[1] == _CHANGE)


def is_result(key: bytes) -> bool:
    return bool(_LAYOUT.unpack(key)[1] >= _FIRST_RESULT)


def split(packed: bytes | bytearray) -> Iterator[bytes]:
    return chain.from_iterable(_each(bytes(packed)))
