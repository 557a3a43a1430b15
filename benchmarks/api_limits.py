"""Requests that could hold an API process up or fill its memory, beside release 2."""

import secrets
import selectors
import socket
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice

import httpx

from benchmarks.entrants import Gradewire, Release2
from benchmarks.figures import Figure, say
from benchmarks.workload import Site
from gradewire import limits
from gradewire.ops.local.process import LOOPBACK

STREAMS = 100
MISSED_GAMES = 50_000
READ_SECONDS = 5
LARGE_RESULTS = 32
BODIES = 8
BODY_EVENTS = 10_000

_TOKEN = secrets.token_hex(16)
_WITH_TOKEN = {"Authorization": f"Bearer {_TOKEN}"}


def api_limits(servers, rounds):
    """One round. Each case has a new API process, so that no case inherits another's memory."""
    for kind in Gradewire, Release2:
        with kind(servers) as service:
            for case in _streams_behind, _large_results, _waited_bodies:
                started = time.perf_counter()
                for figure in case(service):
                    if kind is not Gradewire:
                        figure.name, figure.at_most = f"{figure.name}, in {kind.name}", None
                    yield figure
                say(f"{service.name}: {case.__name__} took {time.perf_counter() - started:.0f} s")


class _Api(Gradewire):
    """An API process beside a running service. The inherited measures of CPU and memory apply to the API."""

    def __init__(self, service):
        self.settings, self.folder, self.processes = service.settings, service.folder, []
        self._environment = service.environment() | {"GRADEWIRE_TOKEN": _TOKEN}

    def environment(self):
        return self._environment

    def __enter__(self):
        self.http = httpx.Client(base_url=self.run("api").url, trust_env=False, timeout=300)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.processes[0].kill()


def _streams_behind(service):
    """The streams resume from evenly spaced places, so that few of them need the same updates at once."""
    site = Site("streamed")
    service.clear(site.take(1_000))
    stream, player = f"/v1/pools/{site.pool}/stream?snapshot=false", f"/v1/pools/{site.pool}/players/"
    with _Api(service) as api, api.http.stream("GET", stream) as response:
        ids = (line.removeprefix("id: ") for line in response.iter_lines() if line.startswith("id: "))
        next(ids)  # The stream is now live.
        service.clear(site.take(MISSED_GAMES))
        places = list(islice(islice(ids, 0, None, 2 * MISSED_GAMES // STREAMS), STREAMS))
    with _Api(service) as api:
        player += api.http.get(f"/v1/pools/{site.pool}/leaderboard?status=all").json()["items"][0]["player"]
        usual, idle = _mean_read(api, player, READ_SECONDS / 3), api.peak_megabytes()
        with _reading_streams(api, stream, places):
            during = _mean_read(api, player, READ_SECONDS)
        peak = api.peak_megabytes()
    behind = f"{STREAMS} streams that have fallen behind"
    yield Figure(f"A read beside {behind}, against its usual time", "ms", [during], [usual], at_most=5)
    yield Figure(f"API memory with {behind}, against none", "MB", [peak], [idle], at_most=2)


def _mean_read(api, path, seconds):
    """In milliseconds. A median would hide the few reads that are held up for long."""
    waits, deadline = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < deadline:
        api.http.get(path).raise_for_status()
        waits.append(1000 * (time.perf_counter() - started))
        time.sleep(0.01)
    say(f"{len(waits)} reads, of which the slowest took {max(waits):,.0f} ms")
    return statistics.mean(waits)


@contextmanager
def _reading_streams(api, path, places):
    """Keeps a stream open from each place, and reads all of them as fast as the API sends.

    The block starts once every stream is open. Raises if the API ends a stream, or resets one.
    """
    stop, updates = threading.Event(), 0

    def receive(link):
        data = link.recv(1 << 18)
        if not data or b"event: reset" in data:
            raise AssertionError("a stream did not resume from its place")
        return data

    def read_all():
        nonlocal updates
        while not stop.is_set():
            updates += sum(receive(key.fileobj).count(b"\ndata: ") for key, _ in selector.select(0.1))

    with ExitStack() as held:
        selector = held.enter_context(selectors.DefaultSelector())
        for place in places:
            link = held.enter_context(socket.create_connection((LOOPBACK, api.processes[0].port)))
            link.sendall(
                f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\nLast-Event-ID: {place}\r\n\r\n".encode()
            )
            selector.register(link, selectors.EVENT_READ)
        for key in selector.get_map().values():
            if not (answer := receive(key.fileobj)).startswith(b"HTTP/1.1 200"):
                raise AssertionError(f"a stream was refused: {answer}")
        reading = held.enter_context(ThreadPoolExecutor(1)).submit(read_all)
        try:
            yield
        finally:
            stop.set()
        reading.result()
    say(f"the streams received {updates:,} updates")
    if not updates:
        raise AssertionError("the streams received nothing")


def _large_results(service):
    """Each match has as many players as a match may have, and their ids nearly fill a record."""
    site = Site("large")
    id_chars = limits.RECORD_BYTES // limits.MATCH_PLAYERS - 5
    players = [f"p{number}".ljust(id_chars, "x") for number in range(limits.MATCH_PLAYERS)]
    starts = range(0, len(players), limits.SIDE_PLAYERS)
    sides = [
        {"players": players[start : start + limits.SIDE_PLAYERS], "place": start + 1} for start in starts
    ]
    matches = [
        site.event("match", id=f"m{number}", played_at="2020-01-01T00:00:00Z", sides=sides)
        for number in range(LARGE_RESULTS)
    ]
    with _Api(service) as api:
        service.clear([site.event("pool", system="weng-lin"), matches[0]])
        one = _page_cpu(api, site.pool)
        service.clear(matches[1:])
        many = _page_cpu(api, site.pool)
    name = f"CPU for a page of {LARGE_RESULTS} results at the size limits, against a page of one"
    # The journal stores 32 events in a row, and the API decodes a whole row to list any of them.
    yield Figure(name, "s", [many], [one], at_most=4)


def _page_cpu(api, pool):
    """The mean over at least a second of CPU time, because Linux counts it in hundredths of a second."""
    before, pages = api.cpu_seconds(), 0
    while (spent := api.cpu_seconds() - before) < 1:
        items = api.http.get(f"/v1/pools/{pool}/results").raise_for_status().json()["items"]
        if {item["status"] for item in items} != {"rated"}:
            raise AssertionError(f"the large matches of {pool} were not all rated")
        pages += 1
    return spent / pages


def _waited_bodies(service):
    """Each body is for a pool of its own, so that a refused body leaves no gap in another's games."""
    sites = [Site(f"waited{number}") for number in range(1 + BODIES)]
    bodies = [b"[%s]" % b",".join(value for _, value in site.take(BODY_EVENTS)) for site in sites]
    with _Api(service) as api, ThreadPoolExecutor(BODIES) as threads:

        def post(body):
            return api.http.post("/v1/events?wait=true", content=body, headers=_WITH_TOKEN)

        answers = [post(bodies[0]).raise_for_status()]
        one = api.peak_megabytes()
        answers += threads.map(post, bodies[1:])
        many = api.peak_megabytes()
    say(f"{service.name} answered {sorted(answer.status_code for answer in answers[1:])}")
    service.clear(Site("last").take(1))
    for site, answer in zip(sites, answers, strict=True):
        if answer.is_success:
            site.check(service)
        elif (
            answer.status_code != 503 or "Retry-After" not in answer.headers or service.tables.pool(site.pool)
        ):
            raise AssertionError(f"a body was not cleanly refused: {answer.status_code} {answer.text}")
    name = f"API memory with {BODIES} wait=true bodies of {BODY_EVENTS:,} events at once, against one"
    yield Figure(name, "MB", [many], [one], at_most=2)
