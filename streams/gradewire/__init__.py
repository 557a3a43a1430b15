"""Live ratings that stay exact under duplicates, late results, corrections and crashes.

`gradewire.rate` rates events in memory, with no server.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Grade", "rate"]

if TYPE_CHECKING:
    from gradewire.events.outputs import Grade
    from gradewire.ingest.in_memory import rate
else:
    _MODULES = {"Grade": "gradewire.events.outputs", "rate": "gradewire.ingest.in_memory"}

    def __getattr__(name: str) -> object:
        """Import the engine lazily, because every command imports this package."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
