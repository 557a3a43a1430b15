"""The interface of a background job. A job can always continue from the pool's rows after a crash."""

from typing import Protocol

from gradewire.events.parse import Item


class Job(Protocol):
    def has_work(self) -> bool: ...

    def blocks(self, item: Item) -> bool:
        """Whether a record must wait for the job. It is asked only while the job has work."""

    def step(self, budget: float) -> int:
        """Process about `budget` rows. Returns the number processed, or 0 if another job must go first.

        Raises `RuleFailed` if the pool's rule does.
        """
