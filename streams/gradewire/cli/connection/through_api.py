"""The `Connection` that works through the API. Without a token, it sees only public data."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import click

from gradewire.changes.remote import RemoteDesk
from gradewire.cli.connection import SendFiles
from gradewire.cli.files import Files
from gradewire.cli.output import say
from gradewire.cli.service import caveat
from gradewire.ingest.api_client import ApiClient, ApiNotFound, path_segment
from gradewire.ingest.delivery.remote import UploadRefusedError, upload
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, Receipt
from gradewire.ingest.delivery.upload import Upload
from gradewire.ingest.export.grades import GradeChoice, GradeLine
from gradewire.ingest.formats.items import UnreadableError
from gradewire.queries.answers import ListEdition, PlayerHistory, PoolSummary, ResultDetail
from gradewire.queries.limits import PAGE_ROWS
from gradewire.queries.verification import Verification
from gradewire.rights import Rights
from gradewire.settings import Settings


class ThroughApi:
    def __init__(self, url: str, token: str | None) -> None:
        self._api = ApiClient(url, token)
        self._has_token = bool(token)

    def history(self, pool: str, player: str, limit: int) -> PlayerHistory:
        self._tell_caveat(pool)
        try:
            return self._history(pool, player, limit)
        except ApiNotFound:
            if not self._has_token:  # Only a token may look a player up by their name.
                raise
        return self._history(pool, RemoteDesk(self._api).setup(pool, player)["player"], limit)

    def result(self, pool: str, id_: str) -> ResultDetail:
        self._tell_caveat(pool)
        return ResultDetail.model_validate(self._api.get(f"/pools/{pool}/results/{path_segment(id_)}"))

    def verify(self, pool: str) -> Verification:
        return Verification.model_validate(self._with_token().get(f"/pools/{pool}/verify"))

    def grades(self, pool: str, choice: GradeChoice, with_state: bool) -> list[GradeLine]:
        query = {name.removesuffix("_"): value for name, value in choice._asdict().items() if value}
        lines = list(self._with_token().get(f"/pools/{pool}/export", state=with_state, **query))
        self._tell_caveat(pool)
        return lines

    def editions(self, pool: str) -> list[ListEdition]:
        pages = self._pages(f"/pools/{pool}/lists", limit=PAGE_ROWS)
        return [ListEdition.model_validate(item) for page in pages for item in page["items"]][::-1]

    @contextmanager
    def sender(self, dry_run: bool, wait: float, every_event: bool) -> Iterator[SendFiles]:
        send_file = partial(_send_file, self._with_token(), dry_run)

        def send_files(files: Files) -> DeliveryReport:
            reports = [send_file(path, files) for path in files.each()]
            return DeliveryReport(
                [file for report in reports for file in report.files],
                [*dict.fromkeys(pool for report in reports for pool in report.pools)],
                [*dict.fromkeys(note for report in reports for note in report.caveats)],
            )

        yield send_files

    @contextmanager
    def desk(self, pool: str) -> Iterator[RemoteDesk]:
        yield RemoteDesk(self._with_token())

    def tokens(self) -> list[dict[str, Any]]:
        return list(self._with_token().get("/tokens")["items"])

    def add_token(self, rights: Rights) -> str:
        body = {"name": rights.name, "role": rights.role, "pools": rights.pools}
        return str(self._with_token().post("/tokens", body)["token"])

    def revoke_token(self, name: str) -> None:
        self._with_token().post("/tokens/revoke", {"name": name})

    def servers(self, needed_by: str) -> Settings:
        raise click.ClickException(
            f"{needed_by} does not work through the API: it needs the service's own servers. "
            "Leave out --url, and name them with --kafka and --redis"
        )

    def _with_token(self) -> ApiClient:
        if not self._has_token:
            raise click.UsageError(
                "through the API, this needs a token: give --token, or set GRADEWIRE_TOKEN"
            )
        return self._api

    def _tell_caveat(self, pool: str) -> None:
        if note := caveat(PoolSummary.model_validate(self._api.get(f"/pools/{pool}"))):
            say(f"Note: {note}.")

    def _history(self, pool: str, id_: str, limit: int) -> PlayerHistory:
        path = f"/pools/{pool}/players/{path_segment(id_)}/history"
        pages = map(
            PlayerHistory.model_validate, self._pages(path, limit=min(limit, PAGE_ROWS), explain=True)
        )
        history = next(pages)
        while len(history.items) < limit and (page := next(pages, None)):
            history.items += page.items[: limit - len(history.items)]
            history.uncounted += page.uncounted
            history.names |= page.names
        return history

    def _pages(self, path: str, **query: Any) -> Iterator[Any]:
        """Yield each page.

        Only the query of a `next` link is used, so the token never goes to another address.
        """
        yield (page := self._api.get(path, **query))
        while page["next"]:
            yield (page := self._api.get(path, **dict(parse_qsl(urlsplit(page["next"]).query))))


def _send_file(api: ApiClient, dry_run: bool, path: str, files: Files) -> DeliveryReport:
    try:
        name, data = files.bytes_of(path)
        asked = Upload.of(name, files.options_for(path), files.send_options, dry_run)
        return upload(api, data, asked, lambda why: say(f"{name}: {why}; trying again"))
    except (UploadRefusedError, UnreadableError, OSError) as error:
        reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        return DeliveryReport(
            [FileReport(path, counts={"refused": 1}, receipts=[Receipt(0, "refused", reason)])]
        )
