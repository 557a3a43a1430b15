"""Sends files to the API, for a sender who cannot reach Kafka. The server does the planning."""

import gzip
import time
from collections.abc import Callable

import msgspec

from gradewire.errors import ServiceError
from gradewire.ingest.api_client import NOT_THE_API, ApiClient, ApiUnreachable, problem_in
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.upload import UPLOAD_BYTES, Upload
from gradewire.ingest.formats.content import GZIP_MAGIC

_TRY_AGAIN = (408, 429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 30.0
_COMPRESS_FROM_BYTES = 1_000_000


class UploadRefusedError(ServiceError):
    """The API refused this file. It may still accept others."""


def upload(api: ApiClient, data: bytes, asked: Upload, waiting: Callable[[str], None]) -> DeliveryReport:
    """Upload a file, and return its report.

    While the network or the service is down, it calls `waiting` with the reason and retries. Uploads are
    idempotent, so a retry is safe.
    """
    if len(data) >= _COMPRESS_FROM_BYTES and not data.startswith(GZIP_MAGIC):
        data = gzip.compress(data, compresslevel=4)
    if len(data) > UPLOAD_BYTES:
        raise UploadRefusedError(
            f"packed, it has {len(data):,} bytes, and the API takes {UPLOAD_BYTES:,}: split it"
        )
    pause, last_reason = 0.25, None
    while isinstance(answer := _attempt(api, data, asked), str):
        if answer != last_reason:
            waiting(last_reason := answer)
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
    return answer


def _attempt(api: ApiClient, data: bytes, asked: Upload) -> DeliveryReport | str:
    """Try the upload once. Returns the report, or the reason for a failure that is worth retrying."""
    try:
        response = api.request("POST", "/files", asked.model_dump(exclude_defaults=True), content=data)
    except ApiUnreachable as error:
        return str(error)
    if response.status_code in _TRY_AGAIN:
        return f"the API cannot take it now ({problem_in(response)})"
    if response.status_code in (400, 413, 422):
        raise UploadRefusedError(problem_in(response))
    if response.status_code != 200:
        raise ServiceError(f"the API answered {response.status_code}: {problem_in(response)}")
    try:
        return msgspec.json.decode(response.content, type=DeliveryReport)
    except msgspec.DecodeError:
        raise ServiceError(NOT_THE_API) from None
