"""The settings worth varying, and a compass search over them.

A point gives each knob's distance from its first value, in steps. Values keep two significant digits.
"""

from collections.abc import Callable, Iterator, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from gradewire.analysis.health.history import History
from gradewire.events.results import Game
from gradewire.systems import make_system

Settings = dict[str, Any]

_SMALLEST_STEP = 1 / 8
_LEAST_GAIN = 1e-4  # As a share of the error. A smaller gain is not worth a setting.
_WINNERS_FIRST = 0.8  # A file whose first players score more than this lists winners first.

_SCALED = {
    "glicko2": ("periods_per_day", "deviation", "min_deviation"),
    "elo-season": ("k", "k_new", "k_top"),
    "fide": ("k", "k_new", "k_junior", "k_top"),
    "fide-2001": ("k", "k_new", "k_top"),
    "ecf": ("fill_games",),
    "ngs": ("gain", "window", "shrinkage"),
    "ngs-ebu": ("gain", "window"),
    "performance-grade": ("window", "shrinkage"),
}


class Knob(NamedTuple):
    first: float
    stride: float | None = None  # What a step adds. Without it, a step doubles.
    whole: bool = False

    def at(self, steps: float) -> float:
        value = self.first * 2**steps if self.stride is None else self.first + steps * self.stride
        value = float(f"{value:.{2 if self.stride is None else 3}g}")
        return round(value) if self.whole or value == round(value) else value


class Space:
    """One system's knobs. Settings that are not among them stay as given."""

    def __init__(self, system: str, given: Mapping[str, Any], history: History, count: int) -> None:
        self._system, self._given = system, given
        usual = make_system(system, given).settings
        self.knobs = {
            name: Knob(value, whole=type(usual).model_fields[name].annotation is int)
            for name in _SCALED.get(system, ())
            if (value := getattr(usual, name))
        }
        if system == "elo":
            self.knobs["k"] = Knob(usual.k[-1].k if isinstance(usual.k, tuple) else usual.k)
        if system in ("elo", "glicko2"):
            games = [game for game in history.results[:count] if isinstance(game, Game)]
            self.knobs |= _game_knobs(games, usual.advantage, usual.margin_scale)
        if system == "elo":
            self.knobs |= {
                "new_share": Knob(1),
                "under_games": Knob(30, whole=True),
                "top_share": Knob(1),
                "from_rating": Knob(usual.start + 300, stride=200, whole=True),
            }

    def settings(self, point: Mapping[str, float]) -> Settings:
        values: Settings = {name: knob.at(point.get(name, 0)) for name, knob in self.knobs.items()}
        if self._system == "elo":
            values["k"] = _bands(values)
        if "deviation" in values and values["deviation"] > self._given.get("max_deviation", 350):
            values["max_deviation"] = values["deviation"]
        usual = make_system(self._system, {}).settings
        chosen = {**self._given, **values}
        return {name: value for name, value in chosen.items() if value != getattr(usual, name)}


def _game_knobs(games: list[Game], advantage: float, margin_scale: float | None) -> dict[str, Knob]:
    knobs = {}
    scores = [game.score for game in games if not game.neutral]
    if scores and abs(fmean(scores) - 0.5) < _WINNERS_FIRST - 0.5:
        knobs["advantage"] = Knob(advantage, stride=40, whole=True)
    if margins := [game.margin for game in games if game.margin]:
        knobs["margin_scale"] = Knob(margin_scale or max(fmean(margins) / 4, 0.01))
    return knobs


def _bands(values: Settings) -> float | list[Settings]:
    """Takes the knobs of Elo's two bands out of the values: one for newcomers, and one for the top."""
    k, bands = values["k"], []
    for share, limit in ("new_share", "under_games"), ("top_share", "from_rating"):
        band = {"k": Knob(k * values.pop(share)).at(0), limit: values.pop(limit)}
        if band["k"] != k:
            bands.append(band)
    return [*bands, {"k": k}] if bands else float(k) if k % 1 else int(k)


def search(space: Space, error_of: Callable[[Settings], float], trials: int) -> Settings:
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
