"""Handlers for the events that publish and withdraw lists."""

from gradewire.engine.context import Context
from gradewire.engine.handlers.base import InstructionChange
from gradewire.events.models import PublishEvent, WithdrawEvent


def publish(context: Context, change: InstructionChange[PublishEvent]) -> None:
    if change.new:
        context.date.request_list(change.new.until, change.cause)


def withdraw(context: Context, change: InstructionChange[WithdrawEvent]) -> None:
    if change.new:
        context.date.withdraw_lists(change.new, change.cause)
