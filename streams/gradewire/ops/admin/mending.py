"""Finds the rejected records that still need correcting, and formats them as events to send again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gradewire.events.times import format_time, to_micros
from gradewire.kafka.rejected import Rejection, fields_of
from gradewire.queries.view import PoolView
from gradewire.store.reader import Reader


def find_mended(reader: Reader, rejections: Sequence[Rejection]) -> list[bool]:
    """Return, for each rejection, whether its pool has since accepted an event with the same id."""
    names = [_pool_and_id(rejection) for rejection in rejections]
    asked: defaultdict[str, set[str]] = defaultdict(set)
    for pool, id_ in filter(None, names):
        asked[pool].add(id_)
    mended = set()
    for pool, ids in asked.items():
        if (tables := reader.pool(pool)) and (view := PoolView.open(tables, pool)):
            found = zip(ids, view.lookup(list(ids)), strict=True)
            mended |= {(pool, id_) for id_, (slot, dossier) in found if slot and dossier.refusal is None}
    return [name in mended for name in names]


def as_lines(rejections: Sequence[Rejection]) -> Iterator[str]:
    """Yield a line for each distinct rejected record, oldest first."""
    seen = set()
    for rejection in reversed(rejections):
        if rejection.value and rejection.value not in seen:
            seen.add(rejection.value)
            yield _line(rejection)


def _pool_and_id(rejection: Rejection) -> tuple[str, str] | None:
    """Return the event's pool and id. Returns None for a void, whose id belongs to another event."""
    if rejection.pool and rejection.id and (fields_of(rejection.value) or {}).get("type") != "void":
        return rejection.pool, rejection.id
    return None


def _line(rejection: Rejection) -> str:
    """Return a record as one printable line, with the type and time that it had left implicit."""
    fields = fields_of(rejection.value)
    if fields is None:
        return "".join(one if one.isprintable() else " " for one in rejection.text)
    if fields.get("type") is None:
        by_topic = "session" if rejection.origin.partition(":")[0].endswith(".sessions") else "game"
        fields["type"] = by_topic if fields.get("sides") is None else "match"
    is_result = fields["type"] in ("game", "match", "session")
    if is_result and fields.get("played_at") is None and rejection.sent_at:
        fields["played_at"] = format_time(to_micros(rejection.sent_at))
    text = json.dumps(fields, ensure_ascii=False)
    return "".join(one if one.isprintable() else json.dumps(one)[1:-1] for one in text)
