"""Reads JSON events, one per line or in an array. Grades that `export` wrote become starting grades."""

import json
import re
from collections.abc import Iterator
from typing import Any

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileItem, IncompleteError, ParsedEvent, RawEvent, UnreadableError

_needs_decoding = re.compile('"(?:pairs|sides|grade)"').search
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_SITE_RECORD_FIELDS = ("players", "white", "games")
_GRADE_FIELDS = ("player", "name", "club", "born", "private", "grade", "played", "state", "effective_at")


def read_lines(file: OpenFile) -> Iterator[FileItem]:
    """Yield the events of a JSON Lines file. For speed, ordinary games are passed on undecoded."""
    content, pool = file.content, file.options.default_pool
    opening = "" if pool is None else f'{{"pool":{json.dumps(pool)},'
    for line, text in enumerate(content.lines(), 1):
        if len(text) > limits.LINE_CHARS:
            yield file.fault(line, f"the line is over the limit of {limits.LINE_CHARS:,} characters")
        elif line == 1 or not text.startswith('{"') or _needs_decoding(text) or content.unended_line:
            if text.strip():
                yield _decoded(file, line, text)
        elif not opening or '"pool": "' in text or '"pool":"' in text:
            yield RawEvent(line, text.encode())
        elif '"pool"' in text:
            yield _decoded(file, line, text)
        else:
            yield RawEvent(line, (opening + text[1:]).encode())


def _decoded(file: OpenFile, line: int, text: str) -> FileItem:
    try:
        return _event(file, line, json.loads(text))
    except (ValueError, RecursionError) as error:
        return file.fault(line, _not_json(error), cut_short=line == file.content.unended_line)


def read_document(file: OpenFile) -> Iterator[FileItem]:
    """Yield the events of a JSON array, or of a series of multi-line objects, one at a time."""
    pieces, decode = file.content.pieces(), json.JSONDecoder().raw_decode
    text, at, line, open_arrays = "", 0, 1, 0
    while True:
        gap = _BETWEEN_VALUES.match(text, at)[0]  # type: ignore[index]
        at, line = at + len(gap), line + gap.count("\n")
        open_arrays += gap.count("[") - gap.count("]")
        try:
            value, end = decode(text, at)
        except (ValueError, RecursionError) as error:
            if len(text) - at > limits.LINE_CHARS:
                limit = f"or an event is over the limit of {limits.LINE_CHARS:,} characters"
                raise UnreadableError(f"{_not_json(error)}, {limit}", line) from None
            if (piece := next(pieces, None)) is not None:
                text, at = text[at:] + piece, 0
                continue
            if at == len(text) and open_arrays <= 0:
                return
            raise _at_the_end(error, text, at, line) from None
        yield _event(file, line, value)
        at, line = end, line + text.count("\n", at, end)


def _at_the_end(error: Exception, text: str, at: int, line: int) -> UnreadableError:
    position = getattr(error, "pos", at)
    line += text.count("\n", at, position)
    if "}" in text[position:]:
        return UnreadableError(_not_json(error), line)
    return IncompleteError("the file is cut short: the JSON does not end", line)


def _not_json(error: Exception) -> str:
    return f"not JSON: {getattr(error, 'msg', error)}"


def _event(file: OpenFile, line: int, value: Any) -> FileItem:
    if not isinstance(value, dict):
        return file.fault(line, "an event must be a JSON object")
    if (
        "player_a" not in value
        and any(isinstance(value.get(key), dict | list) for key in _SITE_RECORD_FIELDS)
        and "type" not in value
    ):
        raise UnreadableError(
            "these are a site's own records, and not Gradewire's events: download the games as PGN, "
            "or turn them into events with the relay's mapping",
            line,
        )
    pool = file.options.default_pool
    if "type" not in value and "player" in value and "grade" in value:
        given = {name: value[name] for name in _GRADE_FIELDS if value.get(name) is not None}
        if file.options.as_of and "grade" in given:
            given.setdefault("effective_at", file.options.as_of)
        return ParsedEvent(
            line,
            {"type": "player", "pool": file.options.pool or value.get("pool") or pool, **given},
            counted_until=value["at"] if isinstance(value.get("at"), str) else None,
            system=value["system"] if isinstance(value.get("system"), str) else None,
        )
    if pool is not None and value.get("pool") is None:
        value["pool"] = pool
    if file.options.as_of and value.get("type") == "player" and value.get("grade") is not None:
        value.setdefault("effective_at", file.options.as_of)
    return ParsedEvent(line, value, "sessions" if "pairs" in value else "games")
