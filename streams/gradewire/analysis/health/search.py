"""A compass search for the settings with the least error.

A point gives each knob's distance from its first value, in steps.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from gradewire.events.results import Result
from gradewire.systems import make_system

Settings = dict[str, Any]

_SMALLEST_STEP = 1 / 8
_LEAST_GAIN = 1e-4  # As a share of the error. A smaller gain is not worth a setting.


class SearchSpace:
    """One system's knobs for a pool with these results. Other settings stay as they are given."""

    def __init__(self, system: str, given: Mapping[str, Any], results: Sequence[Result]) -> None:
        self._given = given
        self._tuning = make_system(system, given).tuning
        self._defaults = make_system(system, {}).settings
        unusual = {name: value for name, value in given.items() if value != getattr(self._defaults, name)}
        self._implied = make_system(system, unusual).settings
        self.knobs = self._tuning.knobs(results)

    def settings(self, point: Mapping[str, float]) -> Settings:
        """Return the settings at a point, leaving out each that has its default value.

        A setting is kept if the other settings would give it a different default.
        """
        values = {name: knob.at(point.get(name, 0)) for name, knob in self.knobs.items()}
        chosen = {**self._given, **self._tuning.settings_for(values)}
        return {
            name: value
            for name, value in chosen.items()
            if value != getattr(self._defaults, name) or value != getattr(self._implied, name)
        }


def search(space: SearchSpace, error_of: Callable[[Settings], float], trials: int) -> Settings:
    """Move one knob at a time while that helps, and halve the step when nothing does."""
    errors: dict[str, float] = {}

    def error_at(point: Mapping[str, float]) -> float:
        settings = space.settings(point)
        if repr(settings) not in errors and len(errors) < trials:
            errors[repr(settings)] = error_of(settings)
        return errors.get(repr(settings), float("inf"))

    best: dict[str, float] = {}
    least, step = error_at(best), 1.0
    while step >= _SMALLEST_STEP:
        before = best
        for name in space.knobs:
            for stride in step, -step:
                origin = best
                for point in _ray(origin, name, stride):
                    if (error := error_at(point)) >= least * (1 - _LEAST_GAIN):
                        break
                    best, least = point, error
                if best is not origin:
                    break
        if best is before:
            step /= 2
    return space.settings(best)


def _ray(point: dict[str, float], name: str, stride: float) -> Iterator[dict[str, float]]:
    while True:
        point = point | {name: point.get(name, 0) + stride}
        yield point
