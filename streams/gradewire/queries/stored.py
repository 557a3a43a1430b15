"""The stored rows that a `PoolView` hands out as they are. Code above `queries` imports them from here."""

from gradewire.engine.state.change_log import StoredLogEntry
from gradewire.engine.state.id_index import FOR_GOOD, id_of
from gradewire.engine.state.instructions import to_instruction
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.prediction_stats import LEVEL_SCALE, PAIR_SCALE
from gradewire.engine.state.schema import (
    Config,
    Edition,
    Erasure,
    IdRecord,
    Profile,
    Standing,
    StoredEvent,
    StoredInstruction,
)

__all__ = [
    "FOR_GOOD",
    "LEVEL_SCALE",
    "PAIR_SCALE",
    "Config",
    "Edition",
    "Erasure",
    "IdRecord",
    "PoolState",
    "Profile",
    "Standing",
    "StoredEvent",
    "StoredInstruction",
    "StoredLogEntry",
    "id_of",
    "to_instruction",
]
