"""A short run through every part that leans on a library. scripts/smoke-test runs it in two installations.

It needs none of the development tools, and uses the mock broker so that it starts quickly.
"""

import io
import os
import re
import secrets
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from openpyxl import Workbook

from gradewire.ops.local.mock import MockKafka
from gradewire.ops.local.process import LOOPBACK, free_port
from gradewire.ops.local.redis import Redis
from gradewire.ops.local.service import Command, supervised

ROWS = [("date", "white", "black", "result")] + [
    (f"2025-{month:02}-{day:02}", f"p{day % 5}", f"p{5 + day % 3}", ("1-0", "0-1")[day % 4 == 0])
    for month in range(1, 13)
    for day in range(1, 29)
]


def workbook():
    book, saved = Workbook(), io.BytesIO()
    for row in ROWS:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


def use_the_api(api, token):
    headers = {"Authorization": f"Bearer {token}"}
    game = {"pool": "site", "id": "g1", "player_a": "ann", "player_b": "bob", "score": 1}
    answer = api.post("/v1/events?wait=true", json=game, headers=headers).raise_for_status().json()
    assert [grade["grade"] for grade in answer["grades"]] == [1516, 1484]
    api.post("/v1/files?pool=club&name=club.xlsx", content=workbook(), headers=headers).raise_for_status()
    assert api.get("/v1/pools/club").json()["players"] == 8
    for path in "/v1/openapi.json", "/", "/pools/club", "/pools/club/health":
        api.get(path).raise_for_status()

    assert api.post("/sign-in", data={"token": token}).status_code == 303
    key = re.search(r'name="key" value="(.*?)"', api.get("/tokens").raise_for_status().text)[1]
    assert api.post("/sign-out", data={"key": key}, files={"unused": b""}).status_code == 303


def main(folder):
    sheet = folder / "club.csv"
    sheet.write_text("".join(",".join(row) + "\n" for row in ROWS))
    clean = {name: value for name, value in os.environ.items() if not name.startswith("GRADEWIRE_")}
    for command in ["rate", sheet], ["backtest", sheet], ["relay", "--help"]:
        subprocess.run(
            [sys.executable, "-m", "gradewire", *command], env=clean, check=True, stdout=subprocess.PIPE
        )

    token = secrets.token_hex(16)
    with MockKafka() as kafka, Redis(folder / "redis") as redis:
        env = clean | {
            "GRADEWIRE_KAFKA": kafka.address,
            "GRADEWIRE_REDIS": redis.url,
            "GRADEWIRE_TOKEN": token,
        }
        worker, api = (Command(name, f"{LOOPBACK}:{free_port()}", folder, env) for name in ("worker", "api"))
        with (
            supervised([[worker, api]], print, 0),
            httpx.Client(base_url=api.url, timeout=60, trust_env=False) as client,
        ):
            try:
                use_the_api(client, token)
            except Exception:
                print(api.log_tail(), worker.log_tail())
                raise


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(name))
    print(f"The smoke test passed on Python {sys.version.split()[0]}.")
