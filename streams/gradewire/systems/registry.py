"""Finds the rating systems by name: the built-in ones, and the plug-ins that installed packages declare."""

import sys
from collections.abc import Collection, Iterator
from functools import cache
from hashlib import blake2b
from inspect import isabstract
from pathlib import Path
from pkgutil import resolve_name

from gradewire.systems.base import AnySystem, Packed, Start, System, SystemSettings
from gradewire.systems.guards import guarded

ENTRY_POINT_GROUP = "gradewire.systems"

BUILT_IN = {
    "elo": "gradewire.systems.elo.rule:Elo",
    "glicko2": "gradewire.systems.glicko2.rule:Glicko2",
    "weng-lin": "gradewire.systems.weng_lin.rule:WengLin",
    "elo-season": "gradewire.systems.fide.elo_season:EloSeason",
    "fide": "gradewire.systems.fide.rule:Fide",
    "fide-2001": "gradewire.systems.fide.rule_2001:Fide2001",
    "ecf": "gradewire.systems.ecf.rule:Ecf",
    "ngs": "gradewire.systems.ngs.rule:Ngs",
    "ngs-ebu": "gradewire.systems.ngs.rule:NgsEbu",
    "performance-grade": "gradewire.systems.ngs.rule:PerformanceGrade",
}
"""Each system's class, as an entry point would name it. A plug-in cannot take one of these names."""

_REQUIRED_TYPES = {"settings_type": SystemSettings, "state_type": Packed, "entry_type": Packed}


class _UsableSystems(Collection[str]):
    """The names of the systems that load. Plug-ins are looked for only when a name is not built in."""

    def __contains__(self, name: object) -> bool:
        return name in BUILT_IN or (name in _plug_ins() and not isinstance(_load(name), str))

    def __iter__(self) -> Iterator[str]:
        yield from BUILT_IN
        yield from (name for name in sorted(_plug_ins()) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


SYSTEMS = _UsableSystems()


def system_type(name: str) -> type[AnySystem]:
    """Return a system's class. Raises ValueError if the system is not installed or does not load."""
    if name not in BUILT_IN and name not in _plug_ins():
        raise ValueError(
            f"there is no system {name!r}; the systems are {', '.join(SYSTEMS)}. "
            "If it is a plug-in, install its package"
        )
    if isinstance(found := _load(name), str):
        raise ValueError(found)
    return found


def broken_plug_ins() -> list[str]:
    """Return an error message for each installed plug-in that does not load."""
    return [found for found in map(_load, sorted(_plug_ins())) if isinstance(found, str)]


@cache
def _plug_ins() -> dict[str, set[str]]:
    """The classes that installed packages declare under each name."""
    from importlib.metadata import entry_points  # Only here, as it is slow to load.

    declared: dict[str, set[str]] = {}
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        if entry_point.name not in BUILT_IN:
            target = entry_point.value.partition("[")[0].replace(" ", "")  # It may have spaces and extras.
            declared.setdefault(entry_point.name, set()).add(target)
    return declared


@cache
def _load(name: str) -> type[AnySystem] | str:
    """Return a system's class, or a message that says why it cannot be used."""
    target, *rivals = [BUILT_IN[name]] if name in BUILT_IN else sorted(_plug_ins()[name])
    if rivals:
        return f"both {target} and {rivals[0]} are installed as the system {name!r}: uninstall one"
    try:
        system = _checked(name, resolve_name(target))
        if name not in BUILT_IN:
            fingerprint, system = _fingerprint(system), guarded(system)
            system.fingerprint = fingerprint
            system(system.settings_type()).start(Start())
    except Exception as error:  # Importing a plug-in runs its code, which can raise anything.
        return f"the system {name!r} does not load from {target}: {type(error).__name__}: {error}"
    return system


def _checked(name: str, system: object) -> type[AnySystem]:
    if not (isinstance(system, type) and issubclass(system, System)):
        raise TypeError("it must be a subclass of GameSystem, MatchSystem or SessionSystem")
    if isabstract(system):
        raise TypeError(f"it needs the methods {', '.join(sorted(system.__abstractmethods__))}")
    if getattr(system, "name", None) != name:
        raise TypeError(f"its `name` must be {name!r}, as in its entry point")
    for attribute, base in _REQUIRED_TYPES.items():
        if not issubclass(getattr(system, attribute, object), base):
            raise TypeError(f"its `{attribute}` must be a subclass of {base.__name__}")
    return system


def _fingerprint(system: type[AnySystem]) -> str:
    """Return a digest of the top-level packages or modules that define a plug-in's class and its bases.

    Paths and line endings are ignored, so a version has the same fingerprint on every machine.
    """
    files: set[Path] = set()
    for base in system.__mro__:
        package, module = base.__module__.partition(".")[0], sys.modules[base.__module__]
        if package != "gradewire" and package not in sys.stdlib_module_names and module.__file__:
            files.add(Path(module.__file__))
            for folder in getattr(sys.modules[package], "__path__", ()):
                files.update(Path(folder).rglob("*.py"))
    digests = sorted(blake2b(file.read_bytes().replace(b"\r\n", b"\n")).digest() for file in files)
    return blake2b(b"".join(digests), digest_size=6).hexdigest()
