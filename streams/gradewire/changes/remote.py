"""The officer's desk through the API, for someone who cannot reach Kafka and Redis."""

import threading
from contextlib import suppress
from typing import Any

from gradewire.changes.base import BaseChange
from gradewire.changes.desk import ChangeReport
from gradewire.errors import ServiceError
from gradewire.ingest.api_client import ApiClient, path_segment
from gradewire.ingest.progress import Progress, no_progress
from gradewire.queries.answers import Paged
from gradewire.queries.change_log import LogEntry
from gradewire.queries.events import EventDetail
from gradewire.queries.setup import StandingChange

_POLL_SECONDS = 1.0


class RemoteDesk:
    """The methods of `Desk`, over the API. A refusal by the API raises `ServiceError` with its reason."""

    def __init__(self, api: ApiClient) -> None:
        self._api = api

    def change(
        self, pool: str, change: BaseChange, dry_run: bool, progress: Progress = no_progress
    ) -> ChangeReport:
        body = change.model_dump(mode="json", exclude_unset=True) | {"type": change.label}
        answered = threading.Event()
        if not dry_run:
            threading.Thread(target=self._watch, args=[pool, answered, progress], daemon=True).start()
        try:
            return ChangeReport.model_validate(
                self._api.post(f"/pools/{pool}/changes", body, dry_run=dry_run)
            )
        finally:
            answered.set()

    def setup(self, pool: str, player: str | None = None) -> dict[str, Any]:
        return dict(self._api.get(f"/pools/{pool}/setup", player=player))

    def event(self, pool: str, id_: str) -> EventDetail:
        return EventDetail.model_validate(self._api.get(f"/pools/{pool}/events/{path_segment(id_)}"))

    def standing_changes(self, pool: str) -> list[StandingChange]:
        answer = self._api.get(f"/pools/{pool}/changes")
        return [StandingChange.model_validate(item) for item in answer["items"]]

    def log(self, pool: str, limit: int, before: int | None = None) -> Paged[LogEntry]:
        page = self._api.get(f"/pools/{pool}/log", limit=limit, before=before)
        return Paged([LogEntry.model_validate(item) for item in page["items"]])

    def pools_with(self, player: str) -> list[str]:
        return list(self._api.get(f"/players/{path_segment(player)}/pools")["items"])

    def _watch(self, pool: str, answered: threading.Event, progress: Progress) -> None:
        """Report the correction's progress until the API answers."""
        with suppress(ServiceError):
            while not answered.wait(_POLL_SECONDS):
                correcting = self._api.get(f"/pools/{pool}").get("correcting")
                if correcting and not answered.is_set():
                    progress(f"correcting {pool}", round(correcting["progress"] * 1000), 1000)
