"""Gradewire against release 2 and the stream frameworks: games a second, and the wait for one game."""

import statistics
from contextlib import ExitStack

from benchmarks.entrants import Faust, Gradewire, KafkaStreams, KafkaStreamsInMemory, Quix, Release2
from benchmarks.figures import Figure, say
from benchmarks.waits import at_a_pace, one_by_one
from benchmarks.workload import Games

# A backlog that takes each some seconds, and how many times Gradewire should beat it.
FIELD = {
    Gradewire: (200_000, None),
    KafkaStreams: (200_000, 1.0),
    Release2: (200_000, 1.0),
    KafkaStreamsInMemory: (200_000, None),
    Quix: (40_000, None),
    Faust: (8_000, None),
}


def race(servers, rounds):
    with ExitStack() as stack:
        entrants = {stack.enter_context(kind(servers)): Games() for kind in FIELD}
        rates = {entrant: [] for entrant in entrants}
        for _ in range(rounds + 1):  # The first round warms up.
            for entrant, games in entrants.items():
                size = FIELD[type(entrant)][0]
                rates[entrant].append(size / entrant.clear(games.take(size)))
                say(f"{entrant.name}: {rates[entrant][-1]:,.0f} games/s")
        ours, java, *_ = entrants
        waits = {ours: [], java: []}
        for _ in range(rounds):
            for entrant in waits:
                waits[entrant].append(statistics.median(one_by_one(entrant, entrants[entrant], 40)))
        steady = [at_a_pace(ours, entrants[ours].take(10_000), 1000)[1000:] for _ in range(rounds)]
        for entrant, games in entrants.items():
            entrant.clear(Games().take(100) + games.take(1))  # Repeats, which must change nothing.
        firsts = [entrant.check(games) for entrant, games in entrants.items()]
        if any(first != firsts[0] for first in firsts):
            raise AssertionError(f"the entrants' updates differ: {firsts}")
    for peer in list(entrants)[1:]:
        target = FIELD[type(peer)][1]
        yield Figure(f"Rate, against {peer.name}", "games/s", rates[ours][1:], rates[peer][1:], target)
    yield Figure("Median wait, against Kafka Streams", "ms", waits[ours], waits[java], at_most=0.2)
    for name, place in ("Median", 49), ("99th percentile", 98):
        quantiles = [statistics.quantiles(waited, n=100)[place] for waited in steady]
        yield Figure(f"{name} wait at 1,000 games a second", "ms", quantiles)
