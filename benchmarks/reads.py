"""How many reads one API process answers, beside a bare FastAPI route. wrk makes the requests."""

import os
import random
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import httpx
from confluent_kafka import Producer

from benchmarks.entrants import Gradewire, until
from benchmarks.figures import Figure, say
from benchmarks.workload import Games
from gradewire.ops.local.process import LOOPBACK, free_port

PLAYERS = 20_000
GAMES = 400_000
GAMES_A_SECOND = 1_000
SECONDS = 3
CONNECTIONS = 16

_HERE = Path(__file__).parent
_PLAYER = "/v1/pools/pool0/players/p%d"
_PAGE = "/v1/pools/pool0/leaderboard?status=all&offset=%d"
_READS = {"one player": (_PLAYER, PLAYERS, 0.5), "a page of 50": (_PAGE, PLAYERS - 50, 0.2)}


def reads(servers, rounds):
    """The bare route is timed only while nothing else runs, and every figure is set against that."""
    games, rates = Games(PLAYERS), defaultdict(list)
    with Gradewire(servers) as service:
        service.clear(games.take(GAMES))
        server = service.run("api")
        api = server.url
        with _bare_route(servers, httpx.get(api + _PLAYER % 0, trust_env=False).content) as bare:

            def time_all(load):
                for name, (path, count, _) in _READS.items():
                    rates[load, name].append(_wrk(api, path, count))

            for _ in range(rounds):
                rates["idle", "bare"].append(_wrk(bare, "/players/p%d", PLAYERS))
                time_all("idle")
                with _alongside(_play, service, games), _alongside(_check_pages, api):
                    time_all("busy")
                service.clear(games.take(1))
                say(", ".join(f"{name} {load}: {found[-1]:,.0f}/s" for (load, name), found in rates.items()))
        server.kill()
        service.processes.remove(server)
        service.check_rated(games.count)
    for name, (_, _, target) in _READS.items():
        yield Figure(f"API, {name}", "reads/s", rates["idle", name], rates["idle", "bare"], at_least=target)
        busy = f"API, {name}, while {GAMES_A_SECOND:,} games a second are rated"
        yield Figure(busy, "reads/s", rates["busy", name], rates["idle", "bare"], at_least=target / 2)


def _wrk(url, path, count):
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", _HERE / "random_paths.lua", url]
    output = subprocess.check_output([*command, "--", path, str(count)], text=True)
    requests, microseconds, failed = map(float, output.splitlines()[-1].split())
    if failed:
        raise AssertionError(f"{failed:.0f} of {requests:.0f} requests for {path} failed")
    return requests / microseconds * 1e6


@contextmanager
def _bare_route(servers, grade):
    servers.client.hset("bare", mapping={f"p{number}": grade for number in range(PLAYERS)})
    port = free_port()
    command = [sys.executable, _HERE / "peers" / "bare_route.py", servers.redis.url, str(port)]
    with subprocess.Popen(command, env=os.environ) as process:
        try:
            until(lambda: process.poll() is not None or _answers(f"http://{LOOPBACK}:{port}/players/p0"), 0.1)
            yield f"http://{LOOPBACK}:{port}"
        finally:
            process.kill()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def _alongside(work, *arguments):
    """Runs `work` in a thread until the block ends, and raises what it raised."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work, stop, *arguments)
        try:
            yield
        finally:
            stop.set()
        running.result()


def _play(stop, service, games):
    producer = Producer(service.client)
    started, sent = time.perf_counter(), 0
    while not stop.wait(0.02):
        due = int((time.perf_counter() - started) * GAMES_A_SECOND) - sent
        for key, value in games.take(due):
            producer.produce(service.topics.games, value, key)
        sent += due
    producer.flush()


def _check_pages(stop, api):
    """A page's ranks come from a sorted set and its grades from a hash, so a torn one is out of order."""
    with httpx.Client(base_url=api, trust_env=False) as client:
        while not stop.wait(0.05):
            offset = random.randrange(PLAYERS - 50)
            rows = client.get(_PAGE % offset).json()["items"]
            in_order = all(
                (above["grade"] > row["grade"] and row["rank"] == place)
                or (above["grade"] == row["grade"] and row["rank"] == above["rank"])
                for place, (above, row) in enumerate(pairwise(rows), offset + 2)
            )
            if not in_order or len({row["player"] for row in rows}) != 50:
                raise AssertionError(f"the page at offset {offset} is torn: {rows}")
