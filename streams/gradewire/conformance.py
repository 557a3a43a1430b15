"""The tests that every rating rule must pass. A plug-in's own tests inherit them:

    class TestLinear(RuleConformance):
        system = "linear"

They need no servers, and pytest collects them as it does any test class.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from math import isfinite
from typing import Any, ClassVar

from msgspec import msgpack

from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.sandbox import Sandbox
from gradewire.events.parse import check
from gradewire.events.times import DAY, LATEST
from gradewire.queries.view import PoolView
from gradewire.systems import make_system
from gradewire.systems.base import AnySystem
from gradewire.systems.samples import POOL, Event, Row, rows_of, sample_events, starting_grades, transcript

__all__ = ["RuleConformance"]

_A_CENTURY = 36_525 * DAY
_PROCESS_SECONDS = 120


class RuleConformance:
    system: ClassVar[str]
    """The name in the plug-in's entry point. The plug-in must be installed."""
    settings: ClassVar[Mapping[str, Any]] = {}
    attributes: ClassVar[Sequence[Mapping[str, Any]]] = ({},)
    """Each sample result carries one of these as its `attributes`."""

    def test_the_rule_is_deterministic(self) -> None:
        """Workers rate results again after a correction or a crash, and must reach the same figures."""
        rule = self._rule()
        events = self._events(rule)
        first = transcript(rule, events)
        _check_same("a second run", first, transcript(rule, events))
        # Another hash seed shows any dependence on `hash` or on the order of a set.
        seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
        other = subprocess.run(
            [sys.executable, "-m", "gradewire.systems.samples"],
            input=json.dumps([self.system, dict(self.settings), events]),
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            timeout=_PROCESS_SECONDS,
        )
        _check_same("another process", first, json.loads(other.stdout.splitlines()[-1]))

    def test_states_and_entries_survive_storage(self) -> None:
        rule = self._rule()
        for row in self._rows(rule, one_sided=False):
            _check_stored(row.state, rule.state_type)
            if row.entry is not None:
                _check_stored(row.entry, rule.entry_type)

    def test_grades_are_finite(self) -> None:
        """Grades must stay finite through a long winning streak, and through a century with no results."""
        rule = self._rule()
        for row in *self._rows(rule, one_sided=False), *self._rows(rule, one_sided=True):
            for reading in rule.read(row.state, row.at), rule.read(row.state, row.at + _A_CENTURY):
                assert isfinite(reading.grade), f"after {row.cause}, a grade is {reading.grade}"
                try:
                    json.dumps(reading.details, allow_nan=False)
                except (TypeError, ValueError) as error:
                    raise AssertionError(f"after {row.cause}, the details are not JSON: {error}") from None

    def test_a_void_equals_never_having_been_sent(self) -> None:
        """Voiding some results must give the same grades as never having sent them.

        A rule fails this test if it remembers anything outside its states, or changes a state in place.
        """
        rule = self._rule()
        events = self._events(rule)
        mistakes = events[2::9]
        voids = [{"type": "void", "pool": POOL, "id": event["id"]} for event in mistakes]
        # Use different ids, or a rule that caches results by id would give both pools the same wrong grades.
        others = [event | {"id": f"other-{event['id']}"} for event in events if event not in mistakes]
        _check_same("voiding results", self._grades(rule, others), self._grades(rule, [*events, *voids]))

    def _rule(self) -> AnySystem:
        return make_system(self.system, self.settings)

    def _events(self, rule: AnySystem, one_sided: bool = False) -> list[Event]:
        return sample_events(rule, self.attributes, one_sided)

    def _rows(self, rule: AnySystem, one_sided: bool) -> list[Row]:
        rows = list(rows_of(rule, self._events(rule, one_sided)))
        assert one_sided or any(row.entry is not None for row in rows), "the rule rated no sample result"
        return rows

    def _grades(self, rule: AnySystem, events: Sequence[Event]) -> list[str]:
        """Run the events through the engine, one to a batch, and return each player's grade as text."""
        setup: list[Event] = [{"type": "pool", "system": self.system, "settings": dict(self.settings)}]
        for player, grade in starting_grades(rule).items():
            setup.append({"type": "player", "player": player, "grade": grade, "played": 40})
        sandbox = Sandbox()
        sandbox.open_pool(POOL, rule.kind)
        for offset, event in enumerate([*setup, *events]):
            refused = sandbox.run(
                [check(event | {"pool": POOL}, rule.kind, LATEST, offset)], Budget.unlimited()
            ).refused
            assert not refused, f"the engine refused {event}: {refused[0][1]}"
        view = PoolView.open(sandbox.source, POOL)
        assert view and not view.status.set_aside, f"the pool was set aside: {view and view.status.set_aside}"
        grades = filter(None, (player.current for player in view.players()))
        return sorted(f"{one.player}: {one.grade!r}, {one.status} after {one.played}" for one in grades)


def _check_same(what: str, expected: Sequence[str], found: Sequence[str]) -> None:
    for one, other in zip_longest(expected, found):
        assert one == other, f"{what} gave\n  {other}\nin place of\n  {one}"


def _check_stored(value: object, declared_type: type[Any]) -> None:
    stored = msgpack.decode(msgpack.encode(value), type=declared_type)
    assert stored == value, f"storage gave\n  {stored}\nin place of\n  {value}"
