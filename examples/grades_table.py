"""Keeps every grade in the SQLite database grades.db, from the two grade topics.

Each write is guarded by the grade's `version`, so a repeated update or a restart does no harm. A removed
grade keeps its row, with a null, so that an older update cannot bring the grade back.
"""

import json
import os
import sqlite3

from confluent_kafka import Consumer

prefix = os.environ.get("GRADEWIRE_PREFIX", "gradewire")
db = sqlite3.connect("grades.db")
db.executescript("""
    CREATE TABLE IF NOT EXISTS updates (
        pool, player, status, grade, version, PRIMARY KEY (pool, player, status)
    );
    -- A player's current grade is their provisional one if they have one, and otherwise their official one.
    CREATE VIEW IF NOT EXISTS grades AS
        SELECT pool, player, grade, max(status) AS status FROM updates
        WHERE grade NOT NULL GROUP BY pool, player;
""")
UPSERT = """
    INSERT INTO updates VALUES (?, ?, ?, ?, ?) ON CONFLICT (pool, player, status)
    DO UPDATE SET grade = excluded.grade, version = excluded.version WHERE excluded.version > version
"""
consumer = Consumer(
    {
        "bootstrap.servers": os.environ.get("GRADEWIRE_KAFKA", "127.0.0.1:9092"),
        "group.id": f"{prefix}-grades-table",
        "isolation.level": "read_committed",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    }
)
consumer.subscribe([f"{prefix}.grades.provisional", f"{prefix}.grades.official"])
while True:
    messages = [message for message in consumer.consume(1000, 0.5) if not message.error()]
    with db:
        for message in messages:
            pool, player = message.key().decode().split("/", 1)
            if message.value() is None:
                update = {"grade": None, "version": int(dict(message.headers())["version"])}
            else:
                update = json.loads(message.value())
            status = message.topic().rpartition(".")[2]
            db.execute(UPSERT, (pool, player, status, update["grade"], update["version"]))
    if messages:
        consumer.commit()
