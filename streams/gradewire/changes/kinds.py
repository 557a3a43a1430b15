"""Every kind of change, told apart by its `type`."""

from typing import Annotated

from pydantic import Field

from gradewire.changes.corrections import AdjustChange, MergeChange, VoidChange
from gradewire.changes.deleting import DeleteChange, EraseChange
from gradewire.changes.exclusion import ExcludeChange
from gradewire.changes.seasons import SeasonChange, WithdrawChange
from gradewire.changes.setup import PlayerChange, PoolChange, PublishChange, TickChange
from gradewire.changes.undo import UndoChange, UndoEntryChange

AnyChange = Annotated[
    VoidChange
    | ExcludeChange
    | MergeChange
    | AdjustChange
    | UndoChange
    | UndoEntryChange
    | EraseChange
    | DeleteChange
    | PoolChange
    | PlayerChange
    | PublishChange
    | SeasonChange
    | WithdrawChange
    | TickChange,
    Field(discriminator="type"),
]
