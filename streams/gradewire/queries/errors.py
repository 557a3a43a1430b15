"""Why a query has no answer. Each message is fit to show to the viewer who asked."""


class NotFound(Exception):
    """It does not exist, or the viewer may not see it. The two are worded alike."""


class NoSuchPool(NotFound):
    def __init__(self, name: str, is_replaying: bool = False) -> None:
        caveat = "; it may yet return, as the tables are being restored from Kafka" if is_replaying else ""
        super().__init__(f"there is no pool {name!r:.80}{caveat}")


class BadQuery(Exception):
    """The question makes no sense for this pool."""
