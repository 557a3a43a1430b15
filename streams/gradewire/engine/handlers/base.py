"""What a handler is given, and what it returns."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from gradewire.engine.state.schema import EventRef
from gradewire.engine.tables import Outcome
from gradewire.events.models import Instruction

E = TypeVar("E", bound=Instruction)

Decision = tuple[Outcome, str | None]
"""A record's outcome, and the reason if it was refused, is unrated, or waits in a pool that is set aside."""


@dataclass
class InstructionChange(Generic[E]):
    """The instruction that stands at an arrival number has changed, as the journal already shows."""

    arrival: int
    old: E | None  # None if the instruction is new.
    new: E | None  # None if it was voided.
    cause: EventRef

    @property
    def event(self) -> E:
        """The latest revision, even if it was voided."""
        event = self.new or self.old
        assert event is not None
        return event

    def undone_and_done(self) -> list[tuple[E, bool]]:
        """Return the old revision and then the new one, each with whether it stands now."""
        return [(event, stands) for event, stands in ((self.old, False), (self.new, True)) if event]
