"""Every built-in system passes the conformance kit, and the kit fails a rule that is broken in each way."""

import pytest

from gradewire.conformance import RuleConformance
from gradewire.systems.registry import BUILT_IN
from tests.support.plug_ins import edited

DETERMINISM, STORAGE, FINITENESS, VOIDS = CHECKS = [
    name for name in vars(RuleConformance) if name.startswith("test_")
]
CHANGE = "        change = self.settings.k * ("
DECAY = {"decay": {"after_days": 7, "per_week": 2}}


def kit(system, settings=()):
    return type("Kit", (RuleConformance,), {"system": system, "settings": dict(settings)})()


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("system", BUILT_IN)
def test_a_built_in_system_conforms(system, check):
    getattr(kit(system, DECAY if system in ("glicko2", "weng-lin") else {}), check)()


@pytest.mark.parametrize("check", CHECKS)
def test_the_documented_rule_conforms(plug_ins, check):
    plug_ins.install()
    getattr(kit("linear"), check)()


@pytest.mark.parametrize(
    ("check", "complaint", "changes"),
    [
        (DETERMINISM, "a second run", (CHANGE, f"        import random\n{CHANGE}random.random() / 9 + ")),
        (DETERMINISM, "another process", (CHANGE, f"{CHANGE}hash(result.a) % 997 / 9999 + ")),
        (STORAGE, "cannot be stored", ("    change: float", "    change: int")),
        (STORAGE, "storage gave", ("played: int = 0", "played: int = 0\n    form: list[int] = (1,)")),
        (FINITENESS, "a grade is inf", ("state.grade + entry.change", "state.grade * 10.0 + entry.change")),
        (FINITENESS, "not JSON", ('{"k": self.settings.k}', '{"k": float("nan")}')),
        (
            VOIDS,
            "voiding results gave",
            (
                "        return Entry(change),",
                "        change = vars(self).setdefault(result.id, change)\n        return Entry(change),",
            ),
        ),
    ],
)
def test_a_broken_rule_fails(plug_ins, check, complaint, changes):
    plug_ins.install(edited(*changes))
    with pytest.raises((AssertionError, TypeError), match=complaint):
        getattr(kit("linear"), check)()
