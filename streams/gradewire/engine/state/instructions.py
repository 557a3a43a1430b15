"""Converts instructions to and from the form in which the journal stores them."""

import json
from hashlib import blake2b
from typing import cast

from msgspec import structs

from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.models import MODELS, AdjustEvent, Instruction, PlayerEvent, SeasonEvent, TickEvent


def to_stored(event: Instruction) -> StoredInstruction:
    # In a player event, a null clears the field. In other events, a null is the same as a missing field.
    content = event.model_dump(
        mode="json",
        exclude={"type", "id", "revision"},
        exclude_unset=True,
        exclude_none=not isinstance(event, PlayerEvent),
    )
    body = json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
    digest = blake2b(body, digest_size=12).digest()
    at = event.at if isinstance(event, TickEvent | AdjustEvent | SeasonEvent) else None
    if isinstance(event, PlayerEvent):
        at = event.effective_at
    id_ = event.id
    # Without an id, a repeat of the event would count twice.
    if id_ is None and isinstance(event, AdjustEvent | SeasonEvent):
        id_ = f"{event.type}-{digest.hex()}"
    return StoredInstruction(id_, event.type, body, digest, event.revision, at)


def to_instruction(stored: StoredInstruction) -> Instruction:
    fields = json.loads(stored.body) | {"id": stored.id, "revision": stored.revision}
    return cast(Instruction, MODELS[stored.type].model_validate(fields))


def without_name(stored: StoredInstruction) -> StoredInstruction:
    content = json.loads(stored.body)
    if content.get("name") is None:
        return stored
    del content["name"]
    return structs.replace(stored, body=json.dumps(content).encode())
