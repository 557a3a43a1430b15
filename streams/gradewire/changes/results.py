"""Recording a result that a scorer typed in, and correcting one."""

from typing import Any, ClassVar, Literal

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan
from gradewire.events.parse import check
from gradewire.events.results import Result, to_event
from gradewire.ingest.delivery.outgoing import now
from gradewire.ingest.delivery.typed import uploaded_twin
from gradewire.queries.change_log import CORRECTED_BY_HAND
from gradewire.queries.descriptions import describe_event
from gradewire.queries.view import PoolView


class OutdatedError(ChangeError):
    """The result has been revised since the scorer opened it."""


class AlreadyUploadedError(ChangeError):
    """An uploaded file has a result that could be the one being typed in."""


class RecordResult(BaseChange):
    """Adds one result. The event has an id, so a repeated request is dropped as a duplicate."""

    is_for_scorers: ClassVar[bool] = True

    type: Literal["typed in"] = "typed in"
    event: dict[str, Any]
    is_another: bool = False
    """The scorer has confirmed that this is a different result from the similar one in a file."""

    def plan(self, view: PoolView) -> ChangePlan:
        result = check(self.event, view.kind, now()).item
        if isinstance(result, Result) and not self.is_another and (twin := uploaded_twin(view, result)):
            raise AlreadyUploadedError(
                f"nothing was recorded, because an uploaded file already has {describe_event(view, twin)}"
            )
        return ChangePlan([self.event], [f"Record a {self.event['type']}"])


class CorrectResult(BaseChange):
    """Replaces a result by its next revision, unless someone else has changed the result meanwhile."""

    is_for_scorers: ClassVar[bool] = True

    type: str = CORRECTED_BY_HAND
    event: dict[str, Any]
    """The whole result as it should be, with the revision that the scorer was shown."""

    def plan(self, view: PoolView) -> ChangePlan:
        stored = standing_result(view, self.event["id"])
        if to_event(stored, view.name) | {"revision": self.event["revision"]} == self.event:
            return ChangePlan([], [])
        if stored.revision != self.event["revision"]:
            raise OutdatedError(
                "someone has changed this result since the form was opened, so nothing was sent. "
                f"It is now {describe_event(view, stored)}. Save again to replace that"
            )
        event = self.event | {"revision": stored.revision + 1}
        return ChangePlan([event], [f"Correct {describe_event(view, stored)}"])


def standing_result(view: PoolView, id_: str) -> Result:
    """Return the result with this id. Raises `ChangeError` if there is none, or if it is voided."""
    ((stored, _),) = view.lookup([id_])
    if not isinstance(stored, Result):
        raise ChangeError(f"pool {view.name} has no result {id_!r} that can be corrected")
    if stored.voided:
        raise ChangeError("this result is voided: restore it before you correct it")
    return stored
