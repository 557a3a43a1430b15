"""Confines a plug-in's errors to its own pool.

The engine sets a pool aside when `rate`, `add` or `read` raises. But a state that cannot be stored, or
details that cannot be published, would fail only later, when the whole partition's batch is packed. So each
plug-in is wrapped in a subclass that tries to encode every such value at once.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import json, msgpack

from gradewire.events.results import Result
from gradewire.systems.base import AnySystem, Reading, Start


def guarded(system: type[AnySystem]) -> type[AnySystem]:
    decode_state, decode_entry = (
        msgpack.Decoder(one).decode for one in (system.state_type, system.entry_type)
    )

    def storable(value: Any, decode: Any = decode_state) -> Any:
        try:
            stored = decode(msgpack.encode(value))
        except (TypeError, ValueError, OverflowError) as error:
            raise TypeError(f"a {type(value).__name__} cannot be stored: {error}") from None
        if type(stored) is not type(value):
            raise TypeError(f"the rule gave a {type(value).__name__} in place of a {type(stored).__name__}")
        return value

    class Guarded(system):  # type: ignore[misc, valid-type]
        __doc__ = system.__doc__

        def why_refused(self, result: Result) -> Any:
            try:
                return super().why_refused(result)
            except Exception as error:
                return f"{self.name} failed on this result with {type(error).__name__}: {error}"

        def rate(self, result: Result, before: Sequence[Any]) -> Sequence[Any] | str:
            if isinstance(answer := super().rate(result, before), str):
                return answer
            entries = list(answer)
            if len(entries) != len(before):
                raise ValueError(f"the rule gave {len(entries)} entries for {len(before)} states")
            for entry in filter(None, entries):
                self.forecast(storable(entry, decode_entry))
            return entries

        def read(self, state: Any, at: int) -> Reading:
            reading: Reading = super().read(state, at)
            try:
                json.encode(dict(reading.details))
            except TypeError as error:
                raise TypeError(f"the details are not JSON: {error}") from None
            return reading

        def start(self, start: Start) -> Any:
            return storable(super().start(start))

        def add(self, state: Any, entry: Any) -> Any:
            return storable(super().add(state, entry))

        def reset(self, state: Any, start: Start, at: int) -> Any:
            return storable(super().reset(state, start, at))

        def adjust(self, state: Any, by: float, at: int) -> Any:
            return storable(super().adjust(state, by, at))

        def new_season(self, state: Any, keep: float, at: int) -> Any:
            return storable(super().new_season(state, keep, at))

    return Guarded
