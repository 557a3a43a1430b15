"""The stream's route."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header
from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from gradewire.errors import KafkaAway
from gradewire.web import limits
from gradewire.web.routes.common import Call, PlayerIds, Segment
from gradewire.web.stream.subscription import Subscription

OPENING_SECONDS = 20

router = APIRouter()


class EventStream(StreamingResponse):
    """Frees the stream's place however it ends, and disconnects a client that has stopped reading."""

    media_type = "text/event-stream"

    def __init__(self, content: AsyncIterator[bytes], held: ExitStack, status_code: int = 200) -> None:
        super().__init__(content, status_code, {"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def in_time(message: Message) -> None:
            async with asyncio.timeout(limits.STALLED_SECONDS):
                await send(message)

        with self._held, suppress(TimeoutError):
            await super().__call__(scope, receive, in_time)


@router.get("/v1/pools/{pool}/stream", response_class=EventStream)
async def stream(
    call: Call,
    pool: Segment,
    player: PlayerIds,
    snapshot: bool = True,
    last_event_id: Annotated[str, Header()] = "",
) -> EventStream:
    """Server-sent events: every grade that stands, and then each new grade or removal."""
    home = await to_thread.run_sync(call.read, pool, lambda it: it.snapshot.tables.home)
    with ExitStack() as held:
        topics = held.enter_context(call.context.stream_place())
        try:
            async with asyncio.timeout(OPENING_SECONDS):
                await topics.started()
                subscription = Subscription(topics, call.context.queries, pool, home, call.rights, player)
                resumed = await subscription.resume(last_event_id)
                if snapshot and not resumed:
                    await subscription.join()
        except TimeoutError:
            raise KafkaAway("the stream could not be opened in time") from None
        events = subscription.events(
            reset=bool(last_event_id) and not resumed, snapshot=snapshot and not resumed
        )
        if token_hash := call.caller.token_hash:
            events = _until(events, partial(call.context.gate.wait_until_revoked, token_hash))
        return EventStream(events, held.pop_all())


async def _until(events: AsyncIterator[bytes], end: Callable[[], Awaitable[None]]) -> AsyncIterator[bytes]:
    """Yield the events until `end` returns, and then stop at once, without waiting for another event."""
    ending = asyncio.ensure_future(end())
    coming = asyncio.ensure_future(anext(events, None))
    try:
        while True:
            await asyncio.wait([ending, coming], return_when=asyncio.FIRST_COMPLETED)
            if ending.done() or (event := coming.result()) is None:
                return
            yield event
            coming = asyncio.ensure_future(anext(events, None))
    finally:
        ending.cancel()
        coming.cancel()
