"""A file uploaded over HTTP. The request's body is the file, and `Upload` holds its query parameters."""

import json
from typing import Annotated, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from gradewire.events.fields import Id, PoolName
from gradewire.events.times import format_date, parse_time
from gradewire.ingest.delivery.deliver import deliver
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.usual_reading import remember_reading, with_usual_reading
from gradewire.ingest.formats.content import text_encoding
from gradewire.ingest.formats.items import ReadOptions, TypedAnswer
from gradewire.ingest.formats.mapping import parse_mapping
from gradewire.ingest.formats.reading import ParsedFile, read_bytes
from gradewire.systems import system_type

UPLOAD_BYTES = 32_000_000


class Upload(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    name: Annotated[str, Field(max_length=1_000)] = "upload"
    """The file's name, for the report."""
    pool: PoolName | None = None
    """The pool, for a file that does not say."""
    system: str | None = None
    """The pool's system."""
    settings: str | None = None
    """Settings of that system, as a JSON object."""
    id: Id | None = None
    """An id for the file, in place of the id that is derived from its content."""
    columns: str | None = None
    """A JSON object from fields to the headings that hold them."""
    mapping: str | None = None
    """How to read a sheet, as a JSON object with any of `columns`, `values`, `ignore` and `read_as`."""
    day_first: bool | None = None
    date: str | None = None
    """The date of results that have none."""
    as_of: str | None = None
    """The date from which the file's grades hold. Without one they are starting grades."""
    encoding: str | None = None
    add: bool = False
    """The file's results are all new, even where they look like an earlier file's."""
    replaces: Annotated[str, Field(min_length=1, max_length=1_000)] | None = None
    """The name of the earlier file that this one replaces."""
    typed: TypedAnswer | None = None
    """Whether the file's results that look like typed ones are the `same` results, or `more` results."""
    running: bool = False
    """The file's sessions are still being played."""
    dry_run: bool = False
    """Tell what would happen, and change nothing."""

    @classmethod
    def of(cls, name: str, options: ReadOptions, sending: SendOptions, dry_run: bool) -> Self:
        return cls(
            name=name[-1_000:],
            system=sending.system,
            settings=json.dumps(sending.settings) if sending.settings else None,
            mapping=options.mapping.to_json() if options.mapping else None,
            running=sending.running,
            dry_run=dry_run,
            **{field: getattr(options, field) for field in _SHARED_FIELDS},
        )

    def read_options(self) -> ReadOptions:
        shared = {field: getattr(self, field) for field in _SHARED_FIELDS}
        mapping = parse_mapping(self.mapping or "")
        mapping.columns = mapping.columns or json.loads(self.columns or "{}")
        return ReadOptions(mapping=mapping, **shared)

    def send_options(self) -> SendOptions:
        return SendOptions(self.system, json.loads(self.settings or "{}"), self.running, self.pool)

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if self.add and self.replaces:
            raise ValueError("a file is either more results or a replacement: give add or replaces, not both")
        return self

    @field_validator("system")
    @classmethod
    def _is_a_system(cls, name: str | None) -> str | None:
        return None if name is None else system_type(name).name

    @field_validator("settings")
    @classmethod
    def _is_an_object(cls, text: str | None) -> str | None:
        msgspec.json.decode(text or "{}", type=dict)
        return text

    @field_validator("columns")
    @classmethod
    def _maps_text(cls, text: str | None) -> str | None:
        msgspec.json.decode(text or "{}", type=dict[str, str])
        return text

    @field_validator("mapping")
    @classmethod
    def _is_a_mapping(cls, text: str | None) -> str | None:
        parse_mapping(text or "")
        return text

    @field_validator("date", "as_of")
    @classmethod
    def _is_a_date(cls, text: str | None) -> str | None:
        return None if text is None else format_date(parse_time(text))

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        return None if name is None else text_encoding(name)


_SHARED_FIELDS = ("pool", "id", "day_first", "date", "as_of", "encoding", "add", "replaces", "typed")


class UploadedFile:
    """An upload that is parsed once, so that its check, its preview and its delivery see the same events."""

    def __init__(self, data: bytes, asked: Upload, service: Destination) -> None:
        self._name, self._data = asked.name, data
        self.options, self.sending = (
            with_usual_reading(asked.read_options(), service),
            asked.send_options(),
        )
        self._parsed: ParsedFile | None = None

    def read(self) -> ParsedFile:
        if not (self._parsed and self._parsed.is_kept):
            self._parsed = read_bytes(self._name, self._data, self.options)
            self._parsed.keep()
        return self._parsed


def deliver_upload(file: UploadedFile, to: Destination) -> DeliveryReport:
    """Deliver an uploaded file, remember how it was read, and return the report.

    Raises `UnsuitableSystemError`, which is the sender's fault, and `ServiceError`.
    """
    report = deliver([file.read()], to, file.sending)
    remember_reading(file.options, report, to)
    return report
