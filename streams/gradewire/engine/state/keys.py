"""A key gives a row its place in time. Keys are bytes that sort by time, rank and first arrival."""

from collections.abc import Iterator
from itertools import chain
from struct import Struct

from gradewire.events.results import Result

_LAYOUT = Struct(">QII")
_TIME_BIAS = 1 << 62

# At one instant a period closes first, then set grades take effect, then results follow by sequence.
_CLOSE, _SET_GRADE, _AFTER_SET_GRADES = 0, 1, 2
_SEQUENCE_BIAS = 1 << 31

SIZE = _LAYOUT.size
BEGINNING = bytes(SIZE)

_pack = _LAYOUT.pack
_each = Struct(f"{SIZE}s").iter_unpack


def of_result(result: Result, arrival: int) -> bytes:
    return _pack(result.at + _TIME_BIAS, result.sequence + _SEQUENCE_BIAS, arrival)


def of_set_grade(at: int, arrival: int) -> bytes:
    return _pack(at + _TIME_BIAS, _SET_GRADE, arrival)


def first_at(at: int) -> bytes:
    """The lowest key at a time, which is also the key of a period's close."""
    return _pack(at + _TIME_BIAS, _CLOSE, 0)


def before_results_at(at: int) -> bytes:
    return _pack(at + _TIME_BIAS, _AFTER_SET_GRADES, 0)


def unpack(key: bytes) -> tuple[int, int | None]:
    """A key's time, and its event's arrival number or None for a close."""
    time, rank, arrival = _LAYOUT.unpack(key)
    return time - _TIME_BIAS, None if rank == _CLOSE else arrival


def last_played(packed: bytes | bytearray) -> int | None:
    """The time of the last result among some keys."""
    times = [time for time, rank, _ in _LAYOUT.iter_unpack(packed) if rank >= _AFTER_SET_GRADES]
    return times[-1] - _TIME_BIAS if times else None


def times(packed: bytes) -> list[int]:
    return [time - _TIME_BIAS for time, _, _ in _LAYOUT.iter_unpack(packed)]


def split(packed: bytes | bytearray) -> Iterator[bytes]:
    return chain.from_iterable(_each(bytes(packed)))
