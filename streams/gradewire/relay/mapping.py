"""The mapping file, which says how a site's record becomes an event. docs/relay.md describes it."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from gradewire.events.fields import POOL_NAME, Kind
from gradewire.events.models import MODELS, ResultEvent
from gradewire.events.parse import Record, Refusal, clip, default_type, parse
from gradewire.events.times import DAY, format_time
from gradewire.relay.expressions import Evaluator, Node, compile_expression
from gradewire.relay.records import SiteRecord

FILE_BYTES = 100_000

_FIELDS = sorted({field for model in MODELS.values() for field in model.model_fields})
_RESULT_TYPES = [name for name, model in MODELS.items() if issubclass(model, ResultEvent)]
_NEVER_NULL = ("type", "id", "played_at")  # A default for one of these would hide that the record lacks it.
_MAPS = ("attributes", "weight")  # The fields that may be written as a table of expressions.

Expression = Callable[[Evaluator], Any]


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

    def event_from(self, record: Evaluator) -> dict[str, Any]:
        """Return the event's fields for a record, or raise ValueError."""
        event = {}
        for field, expression in self.fields.items():
            if (value := _evaluate(field, expression, record)) is not None:
                event[field] = value
            elif field in _NEVER_NULL:
                raise ValueError(f"{field}: the mapping finds nothing for it in this record")
        return event


class RecordMapping:
    def __init__(self, rules: list[_Rule], shadows: dict[str, str]) -> None:
        self._rules = rules
        self.shadows = shadows
        """Maps a pool to its shadow, which gets a copy of the pool's events."""

    def apply(
        self, source: SiteRecord, place: str, written_at: int, now: int
    ) -> MappedEvent | Unusable | None:
        """Map a record to an event. Returns None if the record matches no filter.

        `place` is the default id and `written_at` the default time, so a record always gives the same event.
        """
        try:
            evaluator = Evaluator(source)
            rules = (one for one in self._rules if not _evaluate("filter", one.is_filtered_out, evaluator))
            if (rule := next(rules, None)) is None:
                return None
            event = {"id": place} | rule.event_from(evaluator)
        except ValueError as error:
            return Unusable(clip(str(error)), source.raw_value)
        event.setdefault("type", default_type(event))
        if event["type"] in _RESULT_TYPES and "played_at" not in event:
            if not 0 <= written_at <= now + DAY:
                return Unusable(
                    "the record's timestamp is not a usable date: map played_at", source.raw_value
                )
            event["played_at"] = format_time(written_at)
        payload = json.dumps(event, separators=(",", ":")).encode()
        kind: Kind = "sessions" if event["type"] == "session" else "games"
        record = parse(payload, kind, now)
        if isinstance(record.item, Refusal):
            return Unusable(record.item.reason, payload, record.pool)
        return MappedEvent(payload, record)


def read_mapping(path: Path) -> RecordMapping:
    """Read a mapping file. Raises `MappingError`, which names the file and the place in it."""
    try:
        if path.stat().st_size > FILE_BYTES:
            raise MappingError(f"it is over the limit of {FILE_BYTES:,} bytes")
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tables, shadows = document.pop("event", None), _shadows(document.pop("shadows", {}))
        tables = tables if isinstance(tables, list) else [tables]
        if document or not tables or not all(isinstance(table, dict) for table in tables):
            raise MappingError("it must hold one or more [[event]] tables, and nothing else but [shadows]")
        rules = [_rule(table, f"event {number}") for number, table in enumerate(tables, 1)]
        return RecordMapping(rules, shadows)
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise MappingError(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    except MappingError as error:
        raise MappingError(f"{path}: {error}") from None


def _shadows(table: Any) -> dict[str, str]:
    names = [*table, *table.values()] if isinstance(table, dict) else [None]
    if not all(isinstance(name, str) and re.fullmatch(POOL_NAME, name) for name in names):
        raise MappingError("shadows: give each pool's name and its shadow's, as in blitz = \"blitz-next\"")
    if len(set(names)) < len(names):
        raise MappingError("shadows: a pool can be named only once")
    return dict(table)


def _rule(table: dict[str, Any], place: str) -> _Rule:
    fields = {name: given for name, given in table.items() if name != "filter"}
    for name in fields.keys() - _FIELDS:
        near = get_close_matches(name, [*_FIELDS, "filter"], 1)
        raise MappingError(f"{place}: no event has a field {name!r}" + f"; try {''.join(near)}" * bool(near))
    if "pool" not in fields:
        raise MappingError(f"{place} has no pool. For one pool, quote its name twice: pool = \"'blitz'\"")
    condition = table.get("filter", "`true`")
    _compiled(condition, f"{place}, filter")
    expressions = {name: _field(name, given, f"{place}, {name}") for name, given in fields.items()}
    return _Rule(_expression(f"!({condition})", place), expressions)


def _field(name: str, given: object, place: str) -> Expression:
    if name in _MAPS and isinstance(given, dict) and given.keys() != {"from", "values"}:
        entries = {key: _expression(one, f"{place}.{key}") for key, one in given.items()}
        return lambda record: {key: entry(record) for key, entry in entries.items()}
    return _expression(given, place)


def _expression(given: object, place: str) -> Expression:
    if isinstance(given, bool | int | float):
        return lambda _: given
    if isinstance(given, dict):
        return _look_up(given, place)
    expression = _compiled(given, place)
    return lambda record: record.value_of(expression)


def _look_up(table: dict[str, Any], place: str) -> Expression:
    """Compile a table that translates a field's values.

    An absent field is looked up under the key `missing`, so that a renamed field is not mistaken for a null.
    """
    if table.keys() != {"from", "values"} or not isinstance(values := table["values"], dict):
        raise MappingError(f"{place}: a table of values takes `from` and `values`")
    if not all(isinstance(value, str | int | float) for value in values.values()):
        raise MappingError(f"{place}: each of the values must be text, a number, true or false")
    expression = _compiled(table["from"], place)

    def look_up(record: Evaluator) -> Any:
        found = record.value_of(expression)
        if found is None and record.is_missing(expression):
            if "missing" not in values:
                raise ValueError(
                    f"the record has no {table['from']}, and the mapping has no value for `missing`"
                )
            return values["missing"]
        key = found if isinstance(found, str) else json.dumps(found)
        if key not in values:
            raise ValueError(f"the mapping has no value for {key!r:.60}")
        return values[key]

    return look_up


def _compiled(text: object, place: str) -> Node:
    if not isinstance(text, str):
        raise MappingError(f"{place}: give a JMESPath expression, in quotes")
    try:
        return compile_expression(text)
    except ValueError as error:
        raise MappingError(f"{place}: {error}") from None


def _evaluate(field: str, expression: Expression, record: Evaluator) -> Any:
    try:
        return expression(record)
    except ValueError as error:
        raise ValueError(f"{field}: {error}") from None
