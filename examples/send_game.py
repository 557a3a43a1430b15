"""Sends one game straight to Kafka, as a game server would: python send_game.py blitz g1 ann bob 1-0"""

import json
import os
import sys
from datetime import UTC, datetime

from confluent_kafka import Producer

pool, game_id, white, black, score = sys.argv[1:]
game = {
    "id": game_id,  # Your own id. An event that is delivered twice under one id counts once.
    "pool": pool,
    "played_at": datetime.now(UTC).isoformat(),
    "player_a": white,
    "player_b": black,
    "score": score,
}
producer = Producer(
    {
        "bootstrap.servers": os.environ.get("GRADEWIRE_KAFKA", "127.0.0.1:9092"),
        "enable.idempotence": True,
        # With the pool as the key, Java's partitioner puts each game on the partition that rates its pool.
        "partitioner": "murmur2_random",
        "message.timeout.ms": 30_000,
    }
)
errors = []
producer.produce(
    f"{os.environ.get('GRADEWIRE_PREFIX', 'gradewire')}.games",
    key=pool,
    value=json.dumps(game),
    on_delivery=lambda error, _: errors.append(error),
)
producer.flush()
if errors[0]:
    sys.exit(f"Kafka did not take the game: {errors[0].str()}")
