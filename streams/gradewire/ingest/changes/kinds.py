"""Every kind of change, told apart by its `type`."""

from typing import Annotated

from pydantic import Field

from gradewire.ingest.changes.corrections import AdjustChange, ExcludeChange, MergeChange, VoidChange
from gradewire.ingest.changes.deleting import DeleteChange, EraseChange
from gradewire.ingest.changes.seasons import SeasonChange, WithdrawChange
from gradewire.ingest.changes.setup import PlayerChange, PoolChange, PublishChange, TickChange
from gradewire.ingest.changes.undo import UndoChange, UndoEntryChange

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
