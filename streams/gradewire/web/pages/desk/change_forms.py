"""The form for each kind of change. A form's fields, labels and hints come from the change's model."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gradewire.changes.base import BaseChange, ChangeError, find_player
from gradewire.changes.corrections import AdjustChange, MergeChange, VoidChange
from gradewire.changes.deleting import DeleteChange, EraseChange
from gradewire.changes.exclusion import ExcludeChange
from gradewire.changes.seasons import SeasonChange, WithdrawChange
from gradewire.changes.setup import PlayerChange, PoolChange, PublishChange, TickChange
from gradewire.changes.undo import UndoChange, UndoEntryChange
from gradewire.queries.view import PoolView
from gradewire.web.pages.desk.fields import FormField, Given, fields_of
from gradewire.web.pages.desk.pool_form import pool_fields, pool_request

_SHOWN = "was."
"""Starts the name of a hidden field that holds what another field showed when the form was opened."""


class ChangeForm(NamedTuple):
    kind: type[BaseChange]
    title: str
    about: str
    own_fields: Callable[[PoolView, Given], list[FormField]] | None = None
    """For a form that differs from its model, as when its fields start with the pool's present values."""
    own_request: Callable[[PoolView, Given, Given], dict[str, Any]] | None = None
    """Takes the filled fields, and then the edited ones. A field that was emptied is among the second."""

    def fields(self, view: PoolView, given: Given) -> list[FormField]:
        return self.own_fields(view, given) if self.own_fields else fields_of(self.kind)

    def hidden_fields(self, view: PoolView, given: Given) -> dict[str, str]:
        """What the form showed when it was first opened."""
        if shown := {name: text for name, text in given.items() if name.startswith(_SHOWN)}:
            return shown
        values = {field.name: field.value.strip() for field in self.fields(view, given)}
        return {_SHOWN + name: text for name, text in values.items() if text}

    def change(self, view: PoolView, given: Given) -> BaseChange:
        """Raises `ChangeError` and `ValidationError`."""
        names = [field.name for field in self.fields(view, given)]
        if self.own_request is None:
            return self.kind.model_validate({name: given[name] for name in names if name in given})
        shown = self.hidden_fields(view, given)
        texts = {name: given.get(name, "") for name in names}
        edited = {name: text for name, text in texts.items() if text != shown.get(_SHOWN + name, "")}
        return self.kind.model_validate(self.own_request(view, given, edited))


def _void_fields(view: PoolView, given: Given) -> list[FormField]:
    """The form voids one result, and only in a way that can be undone."""
    return [*fields_of(UndoChange), *fields_of(VoidChange, leave_out=("ids", "for_good"))]


def _void_request(view: PoolView, given: Given, edited: Given) -> dict[str, Any]:
    return {"ids": [given.get("id", "")], "reason": given.get("reason")}


def _player_fields(view: PoolView, given: Given) -> list[FormField]:
    if "player" not in given:
        raise ChangeError("choose a player first, on the desk or on the player's own page")
    player = find_player(view, given["player"])
    profile = player.profile
    details = {
        "name": profile.name or "",
        "club": profile.club or "",
        "born": str(profile.start.born or ""),
        "private": "on" if profile.private else "",
    }
    fields = [FormField("player", "Player", "fixed", value=player.id)]
    for field in fields_of(PlayerChange, leave_out=("player", "new", "scale", "deviation")):
        if field.name == "grade" and profile.start.grade is not None:
            field = field._replace(hint=f"{field.hint} The starting grade is now {profile.start.grade:g}.")
        group = "" if field.name in details else f"Set the {view.rule.display.noun.lower()}"
        fields.append(field._replace(value=details.get(field.name, ""), group=group))
    return fields


def _player_request(view: PoolView, given: Given, edited: Given) -> dict[str, Any]:
    request: dict[str, Any] = {name: text or None for name, text in edited.items()}
    if "private" in edited:
        request["private"] = "private" in given
    return request | {"player": given["player"]}


CHANGE_FORMS = {
    "void": ChangeForm(
        VoidChange,
        "Void a result",
        "It stops counting, and all that followed from it is rated again. It can be restored.",
        _void_fields,
        _void_request,
    ),
    "restore": ChangeForm(UndoChange, "Restore a result", "A voided result counts again."),
    "undo": ChangeForm(
        UndoEntryChange,
        "Undo a change or an upload",
        "What it added is voided, and what it replaced or voided comes back.",
    ),
    "merge": ChangeForm(
        MergeChange,
        "Merge two players",
        "For one person under two ids. Their results count together, now and in future.",
    ),
    "exclude": ChangeForm(
        ExcludeChange, "Exclude a player", "Their results stop counting, and their opponents are rated again."
    ),
    "player": ChangeForm(PlayerChange, "Edit a player", "", _player_fields, _player_request),
    "publish": ChangeForm(
        PublishChange,
        "Publish a list",
        "A list never changes. After a correction, publishing its date again makes its next edition.",
    ),
    "withdraw": ChangeForm(
        WithdrawChange,
        "Withdraw a list",
        "For one that was published by mistake. The list before it is official again, and a record stays.",
    ),
    "adjust": ChangeForm(
        AdjustChange, "Adjust a grade", "Adds to one player's grade, and their later results follow from it."
    ),
    "season": ChangeForm(
        SeasonChange,
        "Start a season",
        "Grades move back toward the starting grade, and the old season's final table is kept.",
    ),
    "tick": ChangeForm(
        TickChange,
        "Move the date on",
        "A pool's date is that of its latest result. Moving it on lets grades age and lists fall due.",
    ),
    "erase": ChangeForm(
        EraseChange,
        "Erase a player",
        "A nameless id takes their place in every result and list, so no grade moves. It cannot be undone.",
    ),
    "delete": ChangeForm(
        DeleteChange,
        "Delete the pool",
        "Its results, grades and lists are removed, and its name is free again. It cannot be undone.",
    ),
    "setup": ChangeForm(PoolChange, "Set up the pool", "", pool_fields, pool_request),
}
"""By the last part of the form's address."""
