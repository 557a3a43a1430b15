"""Elo on Faust, a message at a time, with its table in Redis: one read and one write for each game."""

import json
import os

import faust
from elo_rule import NEWCOMER, rate
from redis.asyncio import Redis

PREFIX = os.environ["PREFIX"]

app = faust.App(
    f"{PREFIX}.workers",
    broker=f"kafka://{os.environ['KAFKA']}",
    datadir=os.environ["STATE"],
    topic_partitions=1,
    topic_disable_leader=True,
)
table = Redis.from_url(os.environ["REDIS"])
topics = {
    status: app.topic(f"{PREFIX}.grades.{status}", key_serializer="raw", value_serializer="raw")
    for status in ("provisional", "official")
}


@app.agent(app.topic(f"{PREFIX}.games", key_serializer="raw"))
async def rate_games(games):
    async for event in games.events():
        game, offset = event.value, event.message.offset
        seen, a, b = (f"{PREFIX}:{game['pool']}/{game[name]}" for name in ("id", "player_a", "player_b"))
        repeated, *states = await table.mget(f"{seen}:seen", a, b)
        if repeated:
            continue
        new_a, new_b, updates = rate(game, *(json.loads(s) if s else NEWCOMER for s in states), offset)
        for status, key, value in updates:
            await topics[status].send(key=key.encode(), value=value and json.dumps(value).encode())
        rows = {f"{seen}:seen": 1, a: json.dumps(new_a), b: json.dumps(new_b), f"{PREFIX}:offset": offset}
        await table.mset(rows)


if __name__ == "__main__":
    app.main()
