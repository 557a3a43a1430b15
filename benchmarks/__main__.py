"""`make bench`. docs/performance.md has the method. It needs Linux, Java, Maven and wrk."""

import tempfile
import traceback
from pathlib import Path
from types import SimpleNamespace

import click
import redis

from benchmarks import (
    api_limits,
    bounded_work,
    corrections,
    figures,
    files,
    large_pools,
    lone_game,
    race,
    reads,
    recovery,
    scale,
)
from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.redis import Redis

MEASURES = {
    measure.__name__: measure
    for measure in [
        *(race.race, lone_game.lone_game, files.elote, recovery.refill, recovery.refill_sealed),
        *(corrections.void, corrections.late, corrections.rounding, corrections.sealing),
        *(bounded_work.disorder, bounded_work.bot, bounded_work.many_voids),
        *(large_pools.large_list, large_pools.large_close, large_pools.other_jobs),
        *(scale.growth, scale.memory, scale.workers, scale.systems, scale.sessions, reads.reads),
        api_limits.api_limits,
    ]
}


@click.command()
@click.argument("measures", nargs=-1, type=click.Choice(list(MEASURES)))
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(1))
@click.option("--plot", type=click.Path(path_type=Path), help="Write the targets' plot to this SVG file.")
def main(measures, rounds, plot):
    """Run these measures, or all, on a Kafka and a Redis of their own, and print a table."""
    found, failed = [], []
    with (
        tempfile.TemporaryDirectory() as name,
        Kafka(Path(name, "kafka"), quick=False) as kafka,
        Redis(Path(name, "redis")) as store,
    ):
        client = redis.Redis.from_url(store.url, socket_timeout=None)
        servers = SimpleNamespace(kafka=kafka, redis=store, client=client, folder=Path(name))
        for measure in measures or MEASURES:
            try:
                for figure in MEASURES[measure](servers, rounds):
                    figures.say(figures.line(figure.row()))
                    found.append(figure)
            except Exception:  # The measures take an hour, so one that fails does not end the rest.
                traceback.print_exc()
                failed.append(measure)
            client.flushall()
    print(figures.table(found))
    if plot:
        plot.write_text(figures.plot(found))
    if failed:
        raise click.ClickException(f"these measures failed: {', '.join(failed)}")


main()
