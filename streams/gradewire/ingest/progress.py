"""The callback through which a long task reports its progress."""

from collections.abc import Callable

from gradewire.queries.view import PoolView

Progress = Callable[[str, int, int | None], None]
"""Called with a label for the task, the amount done, and the total if it is known."""


def no_progress(doing: str, done: int, total: int | None) -> None:
    pass


def tell_correcting(view: PoolView | None, progress: Progress) -> None:
    """Report the progress of a pool's unfinished corrections, if it has any."""
    if view and (correcting := view.correcting):
        progress(f"correcting {view.name}", min(round(1_000 * correcting.progress), 999), 1_000)
