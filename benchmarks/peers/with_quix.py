"""Elo on Quix Streams: exactly once, with 100 ms commits. State is scoped by the key: the pool."""

import os

from elo_rule import NEWCOMER, rate
from quixstreams import Application, message_context
from quixstreams.models.serializers import JSONSerializer

PREFIX = os.environ["PREFIX"]


class GradeOf(JSONSerializer):
    def __call__(self, update, ctx):
        return update[2] and super().__call__(update[2], ctx)


def rate_once(game, state):
    if state.exists(seen := f"seen/{game['id']}"):
        return []
    a, b = game["player_a"], game["player_b"]
    new_a, new_b, updates = rate(
        game, state.get(a, NEWCOMER), state.get(b, NEWCOMER), message_context().offset
    )
    state.set(seen, 1)
    state.set(a, new_a)
    state.set(b, new_b)
    return updates


app = Application(
    broker_address=os.environ["KAFKA"],
    consumer_group=f"{PREFIX}.workers",
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=0.1,
    consumer_poll_timeout=0.05,  # It commits only between polls, which wait a second by default.
    state_dir=os.environ["STATE"],
    loglevel="WARNING",
)
updates = app.dataframe(app.topic(f"{PREFIX}.games")).apply(rate_once, stateful=True, expand=True)
topics = {
    status: app.topic(f"{PREFIX}.grades.{status}", key_serializer="str", value_serializer=GradeOf())
    for status in ("provisional", "official")
}
updates.to_topic(lambda update, *_: topics[update[0]], key=lambda update: update[1])
app.run()
