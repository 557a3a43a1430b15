"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much of it is done, and how much there is in all, if that is known."""


def no_progress(doing: str, done: int, total: int | None) -> None:
    pass
