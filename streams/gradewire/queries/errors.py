"""Why a query has no answer. Each message is fit to show to the viewer who asked."""


class NotFound(Exception):
    """It does not exist, or the viewer may not see it. The two are worded alike."""


class NoSuchPool(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no pool {name!r:.80}")


class BadQuery(Exception):
    """The question makes no sense for this pool."""
