"""The form for each kind of change, and how its fields become a request."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gradewire.changes.base import BaseChange, ChangeError, find_player
from gradewire.changes.corrections import AdjustChange, ExcludeChange, MergeChange, VoidChange
from gradewire.changes.deleting import DeleteChange, EraseChange
from gradewire.changes.seasons import SeasonChange, WithdrawChange
from gradewire.changes.setup import PlayerChange, PoolChange, PublishChange, TickChange
from gradewire.changes.undo import UndoChange, UndoEntryChange
from gradewire.queries.view import Player, PoolView
from gradewire.systems import SYSTEMS, display_of, make_system, system_type
from gradewire.systems.setting_text import setting_value

Given = Mapping[str, str]
"""A form's fields, without the blank ones."""

_SETTING = "setting."
_POOL_SWITCHES = ("hidden", "hide_provisional", "monthly_lists")


class FormField(NamedTuple):
    name: str
    label: str
    input: str = "text"
    """A type of HTML input, or "player", "select" or "fixed", which cannot be edited."""
    hint: str = ""
    required: bool = False
    value: str = ""
    """What it holds until the officer changes it."""
    placeholder: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    group: str = ""


def _as_given(view: PoolView, given: Given) -> dict[str, Any]:
    return dict(given)


class ChangeForm(NamedTuple):
    kind: type[BaseChange]
    title: str
    about: str
    fields: Callable[[PoolView, Given], list[FormField]]
    to_request: Callable[[PoolView, Given], dict[str, Any]] = _as_given


def _fixed(*fields: FormField) -> Callable[[PoolView, Given], list[FormField]]:
    return lambda view, given: list(fields)


def _player_field(
    name: str, label: str, hint: str = "An id, or a name that only one player has."
) -> FormField:
    return FormField(name, label, "player", hint, required=True)


def _void_request(view: PoolView, given: Given) -> dict[str, Any]:
    return {"ids": [given.get("id", "")], "reason": given.get("reason")}


def _player_details(player: Player) -> dict[str, str]:
    """As the form shows them."""
    profile = player.profile
    born, private = str(profile.start.born or ""), "on" if profile.private else ""
    return {"name": profile.name or "", "club": profile.club or "", "born": born, "private": private}


def _player_fields(view: PoolView, given: Given) -> list[FormField]:
    if "player" not in given:
        raise ChangeError("choose a player first, on the desk or on the player's own page")
    player = find_player(view, given["player"])
    now = _player_details(player)
    start, noun = player.profile.start.grade, view.rule.display.noun
    has_start = "They have no starting one." if start is None else f"Their starting one is {start:g}."
    return [
        FormField("player", "Player", "fixed", value=player.id),
        FormField("name", "Name", hint="Emptying it removes the name from every table.", value=now["name"]),
        FormField("club", "Club", value=now["club"]),
        FormField("born", "Year of birth", "number", value=now["born"]),
        FormField("private", "Private: hidden from the public", "checkbox", value=now["private"]),
        FormField("grade", noun, "number", has_start, group=f"Set the {noun.lower()}"),
        FormField(
            "effective_at",
            "From",
            "date",
            "With no date it is the starting one, and all their results count on top of it.",
            group=f"Set the {noun.lower()}",
        ),
        FormField(
            "played",
            f"{view.rule.display.unit.capitalize()}s behind it",
            "number",
            group=f"Set the {noun.lower()}",
        ),
    ]


def _player_request(view: PoolView, given: Given) -> dict[str, Any]:
    now = _player_details(find_player(view, given["player"]))
    request: dict[str, Any] = {name: given[name] for name in given if name not in now}
    request |= {name: given.get(name) for name in now if given.get(name, "") != now[name]}
    return request | ({"private": "private" in given} if "private" in request else {})


def system_choices(kind: str | None = None) -> tuple[tuple[str, str], ...]:
    names = (name for name in SYSTEMS if kind in (None, system_type(name).kind))
    return tuple((name, display_of(name).title) for name in names)


def _setting_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _pool_fields(view: PoolView, given: Given) -> list[FormField]:
    config, group = view.config, f"Settings of {view.rule.display.title}"
    defaults = make_system(config.system, {}).settings
    settings = [
        FormField(
            _SETTING + name,
            name.replace("_", " ").capitalize(),
            hint=type(defaults).model_fields[name].description or "",
            value=_setting_text(config.settings.get(name)),
            placeholder=_setting_text(default),
            group=group,
        )
        for name, default in defaults.model_dump(mode="json", warnings=False).items()
    ]
    lists_label = (
        f"Publish a list by itself, a week after each {'period' if view.rule.calendar else 'month'} ends"
    )
    order, order_hint = (
        _setting_text(config.day_first),
        "For a date such as 3/4/26, where a sheet does not show it.",
    )
    orders = (("", "Ask"),) * (not order) + (("true", "Day first"), ("false", "Month first"))
    system_hint = "Another system rates the whole pool again, with its default settings."
    return [
        FormField("title", "Title", value=config.title or ""),
        FormField(
            "system", "System", "select", system_hint, value=config.system, choices=system_choices(view.kind)
        ),
        FormField("hidden", "Hide the pool from the public", "checkbox", value="on" * config.hidden),
        FormField(
            "hide_provisional", "Hide provisional grades", "checkbox", value="on" * config.hide_provisional
        ),
        FormField("monthly_lists", lists_label, "checkbox", value="on" * config.monthly_lists),
        FormField("day_first", "Order of dates", "select", order_hint, value=order, choices=orders),
        *settings,
        FormField("effective_at", "From", "date", "With no date, they apply to every result.", group=group),
    ]


def _pool_request(view: PoolView, given: Given) -> dict[str, Any]:
    """Only what differs from the pool's setup."""
    config = view.config
    request: dict[str, Any] = {
        name: name in given for name in _POOL_SWITCHES if (name in given) != getattr(config, name)
    }
    if given.get("title", "") != (config.title or ""):
        request["title"] = given.get("title", "")
    if given.get("day_first", "") != _setting_text(config.day_first):
        request["day_first"] = given.get("day_first")
    if given.get("system", config.system) != config.system:
        return request | {"system": given["system"]}
    texts = {name.removeprefix(_SETTING): text for name, text in given.items() if name.startswith(_SETTING)}
    changed = {name: text for name, text in texts.items() if text != _setting_text(config.settings.get(name))}
    if changed:
        request["settings"] = {name: setting_value(text) for name, text in changed.items()}
    if unset := [name for name, value in config.settings.items() if name not in texts and value is not None]:
        request["unset"] = unset
    if not request:
        raise ChangeError("this changes nothing about the pool")
    return request | {"effective_at": given.get("effective_at")}


_REASON = FormField("reason", "Reason", hint="For the record.")
_RESULT_ID = FormField("id", "The result's id", hint="Its page shows it.", required=True)

CHANGE_FORMS = {
    "void": ChangeForm(
        VoidChange,
        "Void a result",
        "It stops counting, and all that followed from it is rated again. It can be restored.",
        _fixed(_RESULT_ID, _REASON._replace(hint="The result's page shows it to the public.")),
        _void_request,
    ),
    "restore": ChangeForm(
        UndoChange, "Restore a result", "A voided result counts again.", _fixed(_RESULT_ID)
    ),
    "undo": ChangeForm(
        UndoEntryChange,
        "Undo a change or an upload",
        "What it added is voided, and what it replaced or voided comes back.",
        _fixed(FormField("entry", "Its number in the log", "number", required=True)),
    ),
    "merge": ChangeForm(
        MergeChange,
        "Merge two players",
        "For one person under two ids. Their results count together, now and in future.",
        _fixed(_player_field("player", "The duplicate"), _player_field("into", "The player to keep", "")),
    ),
    "exclude": ChangeForm(
        ExcludeChange,
        "Exclude a player",
        "Their results stop counting, and their opponents are rated again.",
        _fixed(
            _player_field("player", "Player"),
            FormField("since", "Since", "date", "With no date, all their results."),
            _REASON,
        ),
    ),
    "player": ChangeForm(PlayerChange, "Edit a player", "", _player_fields, _player_request),
    "publish": ChangeForm(
        PublishChange,
        "Publish a list",
        "A list never changes. After a correction, publishing its date again makes its next edition.",
        _fixed(FormField("until", "Date", "date", "The list covers the results played before it.", True)),
    ),
    "withdraw": ChangeForm(
        WithdrawChange,
        "Withdraw a list",
        "For one that was published by mistake. The list before it is official again, and a record stays.",
        _fixed(
            FormField("until", "The list's date", "date", required=True),
            FormField("since", "And all since", "date", "With no date, only that list."),
            _REASON._replace(hint="The page of lists shows it to the public."),
        ),
    ),
    "adjust": ChangeForm(
        AdjustChange,
        "Adjust a grade",
        "Adds to one player's grade, and their later results follow from it.",
        _fixed(
            _player_field("player", "Player"),
            FormField("by", "Add", "number", "It may be negative.", True),
            FormField("at", "Date", "date", "With no date, just after the pool's latest result."),
            _REASON,
        ),
    ),
    "season": ChangeForm(
        SeasonChange,
        "Start a season",
        "Grades move back toward the starting grade, and the old season's final table is kept.",
        _fixed(
            FormField("at", "Date", "date", required=True),
            FormField("keep", "Share to keep", "number", "From 0, a fresh start, to 1.", True),
        ),
    ),
    "tick": ChangeForm(
        TickChange,
        "Move the date on",
        "A pool's date is that of its latest result. Moving it on lets grades age and lists fall due.",
        _fixed(FormField("at", "To", "date", "Today, if it is left empty.")),
    ),
    "erase": ChangeForm(
        EraseChange,
        "Erase a player",
        "A nameless id takes their place in every result and list, so no grade moves. It cannot be undone.",
        _fixed(_player_field("player", "Player")),
    ),
    "delete": ChangeForm(
        DeleteChange,
        "Delete the pool",
        "Its results, grades and lists are removed, and its name is free again. It cannot be undone.",
        lambda view, given: [FormField("confirm", f"Type its name, {view.name}", required=True)],
    ),
    "setup": ChangeForm(PoolChange, "Set up the pool", "", _pool_fields, _pool_request),
}
"""By the last part of the form's address."""
