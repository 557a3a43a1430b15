"""How long work tells its caller how far it has come."""

from collections.abc import Callable

from gradewire.queries.view import PoolView

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is done, and how much there is in all, if that is known."""


def no_progress(doing: str, done: int, total: int | None) -> None:
    pass


def tell_correcting(view: PoolView | None, progress: Progress) -> None:
    """Tell how far a pool's unfinished corrections have come, if it has any."""
    if view and (correcting := view.correcting):
        progress(f"correcting {view.name}", min(round(1_000 * correcting.progress), 999), 1_000)
