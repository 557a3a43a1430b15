"""Installs, edits and removes plug-ins, as packages in a folder on Python's path."""

import importlib
import re
import shutil
import sys
from pathlib import Path

import pytest

from gradewire import systems
from gradewire.systems import registry, rulebook

PAGE = (Path(__file__).parents[2] / "docs/plug-ins.md").read_text()
LINEAR = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
"""The rule that the docs show."""


class PlugIns:
    def __init__(self, folder):
        self.folder = folder
        self._modules = set()

    def install(self, source=LINEAR, name="linear", module="linear_rule"):
        """The source has a class `Linear`. This process then behaves as one that has just started."""
        metadata = self.folder / f"{module}-1.0.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[gradewire.systems]\n{name} = {module}:Linear\n")
        (self.folder / f"{module}.py").write_text(source)
        self._modules.add(module)
        self._forget()

    def uninstall(self):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        self._forget()

    def _forget(self):
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)
        for module in self._modules:
            sys.modules.pop(module, None)
        importlib.invalidate_caches()
        for cached in registry._plug_ins, registry._load, rulebook._cached_system, systems.display_of:
            cached.cache_clear()


@pytest.fixture
def plug_ins(tmp_path, monkeypatch):
    (folder := tmp_path / "plug-ins").mkdir()
    monkeypatch.syspath_prepend(folder)
    yield (installed := PlugIns(folder))
    installed.uninstall()


def edited(*changes):
    """The documented rule, with each text replaced by the next."""
    source = LINEAR
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source
