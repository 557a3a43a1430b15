"""The form that sets a pool up. The fields for its settings are derived from its system's model."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from gradewire.changes.base import ChangeError
from gradewire.changes.setup import PoolChange
from gradewire.events.times import LATEST
from gradewire.queries.view import PoolView
from gradewire.systems import SYSTEMS, display_of, make_system, system_type
from gradewire.systems.setting_text import setting_value
from gradewire.web.pages.desk.fields import FormField, Given, Schema, field_for, fields_of, shapes_of
from gradewire.web.pages.settings import label_of, value_in_words

_SETTING = "setting."
_FOR_ALL_TIME = "for_all_time"
_SPARE_ROWS = 2
_YES_OR_NO = (("true", "Yes"), ("false", "No"))


def system_choices(kind: str | None = None) -> tuple[tuple[str, str], ...]:
    names = (name for name in SYSTEMS if kind in (None, system_type(name).kind))
    return tuple((name, display_of(name).title) for name in names)


def pool_fields(view: PoolView, given: Given) -> list[FormField]:
    """Each field holds the pool's present value. A setting holds its latest value, whatever its date."""
    group, fields, dating = f"Settings of {view.rule.display.title}", [], []
    for field in fields_of(PoolChange, leave_out=("settings", "unset")):
        value = getattr(view.config, field.name, None)
        if field.name == "effective_at":
            dating.append(field)
        elif field.name == "system":
            fields.append(field._replace(input="select", choices=system_choices(view.kind), value=str(value)))
        elif field.name == "day_first":
            orders = (("", "Ask"),) * (value is None) + (("true", "Day first"), ("false", "Month first"))
            fields.append(field._replace(input="select", choices=orders, value=_text(value)))
        elif field.input == "checkbox":
            fields.append(field._replace(value="on" if value else ""))
        else:
            fields.append(field._replace(value=_text(value or None)))
    if view.config.changes:
        label = "Use these settings for every result, and drop the dated changes"
        dating.append(FormField(_FOR_ALL_TIME, label, "checkbox"))
    return fields + [field._replace(group=group) for field in (*_setting_fields(view), *dating)]


def pool_request(view: PoolView, given: Given, edited: Given) -> dict[str, Any]:
    """A request with only the edited fields, so that an old form does not undo other people's changes."""
    request: dict[str, Any] = {}
    for field in pool_fields(view, given):
        if field.name in edited and not field.group:
            blank = {"checkbox": False, "number": 0, "text": ""}.get(field.input)
            request[field.name] = edited[field.name] or blank
    names = dict.fromkeys(name.split(".")[1] for name in edited if name.startswith(_SETTING))
    if "system" in request:
        if names:
            raise ChangeError("change the system first, and then its settings: each system has its own")
        return request
    typed = {name: _typed_setting(name, given, edited) for name in names}
    if "effective_at" in given:
        if _FOR_ALL_TIME in given:
            raise ChangeError("the settings can hold from a date or for every result: choose one")
        if not typed:
            raise ChangeError("edit the setting that is to change from that date")
        defaults = _values(make_system(view.config.system, {}).settings)
        settings = {name: defaults.get(name) if value is None else value for name, value in typed.items()}
        return request | {"settings": settings, "effective_at": given["effective_at"]}
    settings = {name: value for name, value in typed.items() if value is not None}
    if _FOR_ALL_TIME in given:
        settings = {name: value for name, value in _dated(view).items() if name not in typed} | settings
    if not (request or typed or settings):
        raise ChangeError("this changes nothing about the pool")
    return request | {"settings": settings, "unset": [name for name in typed if name not in settings]}


def _dated(view: PoolView) -> dict[str, Any]:
    """The latest value of each setting that has been changed from a date."""
    changes = sorted(view.config.changes, key=lambda change: change[0])
    return {name: value for _, settings in changes for name, value in settings.items()}


def _setting_fields(view: PoolView) -> Iterator[FormField]:
    """A blank field stands for the default. A setting with parts has a field for each part."""
    latest = view.rule_at(LATEST).settings
    root, values = type(latest).model_json_schema(), _values(latest)
    defaults = _values(make_system(view.config.system, {}).settings)
    chosen = view.config.settings.keys() | _dated(view).keys()
    for name, schema in root["properties"].items():
        value, default = values[name], defaults[name]
        parts = list(_part_fields(name, schema, root, value))
        field = _as_setting(field_for(name, schema, root), _SETTING + name, default)
        if not parts or field.input != "text":
            is_shown = name in chosen and not (parts and isinstance(value, list | dict))
            yield field._replace(value=_text(value) if is_shown else "")
        yield from parts


def _part_fields(name: str, schema: Schema, root: Schema, value: Any) -> Iterator[FormField]:
    """One row of fields for an object. For a list of objects, a row for each and some spare rows."""
    for shape in shapes_of(schema, root):
        if "items" in shape:
            items: list[Any] = [*(value if isinstance(value, list) else ()), *[{}] * _SPARE_ROWS]
            rows = [(f"{name}.{n}", f"{label_of(name)}, row {n}", item) for n, item in enumerate(items, 1)]
            shape = next(shapes_of(shape["items"], root))
        else:
            rows = [(name, label_of(name), value if isinstance(value, dict) else {})]
        for path, heading, item in rows:
            for part, part_schema in shape.get("properties", {}).items():
                field = field_for(part, part_schema, root)
                field = _as_setting(field, f"{_SETTING}{path}.{part}", part_schema.get("default"))
                yield field._replace(value=_text(item.get(part)), row=heading, hint="")


def _as_setting(field: FormField, name: str, default: Any) -> FormField:
    in_words = "" if default is None or isinstance(default, list | dict) else value_in_words(default)
    if field.input in ("checkbox", "select"):
        choices = (("", f"Default: {in_words}" if in_words else "Default"), *(field.choices or _YES_OR_NO))
        return field._replace(name=name, input="select", choices=choices)
    return field._replace(name=name, placeholder=in_words)


def _typed_setting(name: str, given: Given, edited: Given) -> Any:
    """The value that the form gives a setting, or None for the default."""
    own = _SETTING + name
    paths = {field: field.split(".")[2:] for field in given if field.startswith(f"{own}.")}
    if edited.get(own):
        if not edited.keys().isdisjoint(paths):
            raise ChangeError(f"{label_of(name)}: fill in either the one value or the rows")
        return setting_value(edited[own])
    rows = defaultdict[str, dict[str, Any]](dict)
    for field, path in paths.items():
        rows[path[0] if len(path) > 1 else ""][path[-1]] = setting_value(given[field])
    if rows:
        return rows.get("") or list(rows.values())
    return setting_value(given[own]) if own in given else None


def _values(settings: BaseModel) -> dict[str, Any]:
    return settings.model_dump(mode="json", warnings=False)


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
