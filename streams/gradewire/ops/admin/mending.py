"""Tells which rejected records still need mending, and writes them as events that can be sent again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gradewire.events.times import format_time, to_micros
from gradewire.kafka.rejected import Rejection, fields_of
from gradewire.queries.view import PoolView
from gradewire.store.reader import Reader


def find_mended(reader: Reader, rejections: Sequence[Rejection]) -> list[bool]:
    """For each, whether its pool has accepted an event with its id since it last refused one."""
    names = [_name(rejection) for rejection in rejections]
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
    """Oldest first, and a record that was sent several times only once."""
    seen = set()
    for rejection in reversed(rejections):
        if rejection.value and rejection.value not in seen:
            seen.add(rejection.value)
            yield _line(rejection)


def _name(rejection: Rejection) -> tuple[str, str] | None:
    """A void's id is another event's."""
    if rejection.pool and rejection.id and (fields_of(rejection.value) or {}).get("type") != "void":
        return rejection.pool, rejection.id
    return None


def _line(rejection: Rejection) -> str:
    fields = fields_of(rejection.value)
    if fields is None:
        return "".join(one if one.isprintable() else " " for one in rejection.text)
    if fields.get("type") is None:
        fields["type"] = "session" if rejection.origin.partition(":")[0].endswith(".sessions") else "game"
    if fields["type"] in ("game", "session") and fields.get("played_at") is None and rejection.sent_at:
        fields["played_at"] = format_time(to_micros(rejection.sent_at))
    text = json.dumps(fields, ensure_ascii=False)
    return "".join(one if one.isprintable() else json.dumps(one)[1:-1] for one in text)
