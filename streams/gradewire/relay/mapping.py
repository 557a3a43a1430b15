"""The mapping file, which says how a site's record becomes an event. docs/sites.md describes it."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from gradewire import limits
from gradewire.events.fields import Kind
from gradewire.events.models import MODELS, ResultEvent
from gradewire.events.parse import Record, Refusal, clip, default_type, parse
from gradewire.events.times import DAY, format_time

FILE_BYTES = 100_000

_FIELDS = sorted({field for model in MODELS.values() for field in model.model_fields})
_RESULT_TYPES = [name for name, model in MODELS.items() if issubclass(model, ResultEvent)]
_NEVER_NULL = ("type", "id", "played_at")  # Their defaults would hide a record that lacks them.

Expression = Callable[[Any], Any]


class MappingError(ValueError):
    """The mapping file cannot be used."""


class MappedEvent(NamedTuple):
    payload: bytes
    record: Record


class Unusable(NamedTuple):
    reason: str
    payload: bytes  # The event if one was made, and otherwise the site's record.
    pool: str = ""


@dataclass(frozen=True)
class _Rule:
    """One [[event]] table."""

    is_filtered_out: Expression
    fields: dict[str, Expression]

    def event_from(self, record: Any) -> dict[str, Any]:
        """Raises ValueError."""
        event = {}
        for field, expression in self.fields.items():
            if (value := _evaluate(field, expression, record)) is not None:
                event[field] = value
            elif field in _NEVER_NULL:
                raise ValueError(f"{field}: the mapping finds nothing for it in this record")
        return event


class RecordMapping:
    def __init__(self, rules: list[_Rule]) -> None:
        self._rules = rules

    def apply(
        self, value: bytes | None, place: str, written_at: int, now: int
    ) -> MappedEvent | Unusable | None:
        """None for a tombstone, and for a record that no filter lets through.

        `place` is the default id and `written_at` the default time, so a record always gives the same event.
        """
        if value is None:
            return None
        try:
            source = _decoded(value)
            rules = (one for one in self._rules if not _evaluate("filter", one.is_filtered_out, source))
            if (rule := next(rules, None)) is None:
                return None
            event = {"id": place} | rule.event_from(source)
        except ValueError as error:
            return Unusable(clip(str(error)), bytes(value))
        event.setdefault("type", default_type(event))
        if event["type"] in _RESULT_TYPES and "played_at" not in event:
            if not 0 <= written_at <= now + DAY:
                return Unusable("the record's timestamp is not a usable date: map played_at", bytes(value))
            event["played_at"] = format_time(written_at)
        payload = json.dumps(event, separators=(",", ":")).encode()
        kind: Kind = "sessions" if event["type"] == "session" else "games"
        record = parse(payload, kind, now)
        if isinstance(record.item, Refusal):
            return Unusable(record.item.reason, payload, record.pool)
        return MappedEvent(payload, record)


def read_mapping(path: Path) -> RecordMapping:
    """Raises `MappingError`, naming the file and the place in it."""
    try:
        if path.stat().st_size > FILE_BYTES:
            raise MappingError(f"it is over the limit of {FILE_BYTES:,} bytes")
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tables = document.pop("event", None)
        tables = tables if isinstance(tables, list) else [tables]
        if document or not tables or not all(isinstance(table, dict) for table in tables):
            raise MappingError("it must hold one or more [[event]] tables, and nothing outside them")
        return RecordMapping([_rule(table, f"event {number}") for number, table in enumerate(tables, 1)])
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise MappingError(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    except MappingError as error:
        raise MappingError(f"{path}: {error}") from None


def _rule(table: dict[str, Any], place: str) -> _Rule:
    fields = {name: given for name, given in table.items() if name != "filter"}
    for name in fields.keys() - _FIELDS:
        near = get_close_matches(name, [*_FIELDS, "filter"], 1)
        raise MappingError(f"{place}: no event has a field {name!r}" + f"; try {''.join(near)}" * bool(near))
    if "pool" not in fields:
        raise MappingError(f"{place} has no pool. For one pool, quote its name twice: pool = \"'blitz'\"")
    condition = table.get("filter", "`true`")
    _compiled(condition, f"{place}, filter")
    expressions = {name: _expression(given, f"{place}, {name}") for name, given in fields.items()}
    return _Rule(jmespath.compile(f"!({condition})").search, expressions)


def _expression(given: object, place: str) -> Expression:
    if isinstance(given, bool | int | float):
        return lambda _: given
    if not isinstance(given, dict):
        return _compiled(given, place).search
    if given.keys() != {"from", "values"} or not isinstance(values := given["values"], dict):
        raise MappingError(f"{place}: a table of values takes `from` and `values`")
    if not all(isinstance(value, str | int | float) for value in values.values()):
        raise MappingError(f"{place}: each of the values must be text, a number, true or false")
    find = _compiled(given["from"], place).search

    def look_up(record: Any) -> Any:
        found = find(record)
        key = found if isinstance(found, str) else json.dumps(found)
        if key not in values:
            raise ValueError(f"the mapping has no value for {key!r:.60}")
        return values[key]

    return look_up


def _compiled(text: object, place: str) -> ParsedResult:
    if not isinstance(text, str):
        raise MappingError(f"{place}: give a JMESPath expression, in quotes")
    try:
        return jmespath.compile(text)
    except (JMESPathError, RecursionError) as error:
        cause = str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":")
        raise MappingError(f"{place}: {text!r:.200} is not JMESPath ({cause})") from None


def _decoded(value: bytes) -> Any:
    if len(value) > limits.RECORD_BYTES:
        raise ValueError(f"the record has {len(value):,} bytes, and the limit is {limits.RECORD_BYTES:,}")
    try:
        return json.loads(value.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the record is not JSON in UTF-8: {error}") from None


def _evaluate(field: str, expression: Expression, record: Any) -> Any:
    try:
        return expression(record)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{field}: {error}") from None
