"""Events other than results and voids, to and from the form that the journal keeps."""

import json
from hashlib import blake2b
from typing import cast

from msgspec import structs

from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.models import MODELS, Instruction, PlayerEvent, TickEvent


def to_note(event: Instruction) -> StoredInstruction:
    # In a player event a null drops the field. Elsewhere it says no more than leaving the field out.
    content = event.model_dump(
        mode="json",
        exclude={"type", "id", "revision"},
        exclude_unset=True,
        exclude_none=not isinstance(event, PlayerEvent),
    )
    body = json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
    at = event.at if isinstance(event, TickEvent) else None
    if isinstance(event, PlayerEvent):
        at = event.effective_at
    return StoredInstruction(
        event.id, event.type, body, blake2b(body, digest_size=12).digest(), event.revision, at
    )


def to_instruction(note: StoredInstruction) -> Instruction:
    fields = json.loads(note.body) | {"id": note.id, "revision": note.revision}
    return cast(Instruction, MODELS[note.type].model_validate(fields))


def without_name(note: StoredInstruction) -> StoredInstruction:
    content = json.loads(note.body)
    if content.get("name") is None:
        return note
    del content["name"]
    return structs.replace(note, body=json.dumps(content).encode())
