"""`gradewire relay`"""

import logging
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click

from gradewire import logs
from gradewire.cli.ending import run_and_exit
from gradewire.cli.options import with_settings
from gradewire.cli.output import save, say
from gradewire.relay.mapping import MappedEvent, MappingError, RecordMapping, Unusable, read_mapping
from gradewire.relay.records import FramedDecoder, SiteRecord
from gradewire.settings import Settings

_SAMPLED_OFFSETS = 20  # In each partition.

_SUMMARY = "Dry run: {relayed:,} would be relayed, {filtered:,} filtered out and {rejected:,} rejected."

Samples = Iterator[tuple[str, MappedEvent | Unusable | None]]
"""Each record's location, and what the mapping makes of it."""


def _topic_name(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch("[A-Za-z0-9._-]{1,249}", value):
        raise click.BadParameter("give up to 249 letters, digits, dots, dashes and underscores")
    return value


@click.command()
@click.argument("samples", type=click.File("rb"), required=False)
@click.option("--from", "topic", callback=_topic_name, help="The site's topic.")
@click.option("--map", "path", type=click.Path(path_type=Path), required=True, help="The mapping file.")
@click.option(
    "--name", callback=_topic_name, help="Relays of one name share the work. Default: the topic's name."
)
@click.option("--dry-run", is_flag=True, help="Print the events that some records give, and send nothing.")
@with_settings("kafka", "registry", "http", "group", "logs")
def relay(
    samples: BinaryIO | None,
    topic: str | None,
    path: Path,
    name: str | None,
    dry_run: bool,
    settings: Settings,
) -> None:
    """Feed the service from a site's own topic of JSON, Avro or Protobuf records.

    A dry run reads SAMPLES, a file with a JSON record on each line, or else the topic's latest records.
    """
    try:
        mapping = read_mapping(path)
    except MappingError as error:
        raise click.ClickException(str(error)) from None
    logs.configure(settings.log_format)
    if samples and not dry_run:
        raise click.UsageError("a file of samples goes with --dry-run")
    if samples:
        _rehearse(_from_file(mapping, samples))
    elif topic is None:
        raise click.UsageError("give --from TOPIC, or --dry-run and a file of samples")
    elif topic in (*settings.topics, f"{settings.prefix}.relays"):
        raise click.UsageError(f"{topic} is one of the service's own topics")
    elif dry_run:
        _rehearse(_from_topic(mapping, settings, topic))
    else:
        from gradewire.relay.service import run_relay  # Faust is slow to import.

        registry = _registry(settings)
        run_and_exit(
            lambda: run_relay(settings, topic, name or topic, mapping, registry), logging.getLogger(__name__)
        )


def _registry(settings: Settings) -> FramedDecoder | None:
    if settings.registry is None:
        return None
    try:
        import grpc_tools  # noqa: F401  It runs later, in a process of its own.

        from gradewire.relay.registry import Registry
    except ImportError as error:
        raise click.ClickException(
            f"--registry needs the extra gradewire[registry], which is not installed ({error})"
        ) from None
    return Registry(settings)


def _rehearse(samples: Samples) -> None:
    counts = Counter(relayed=0, filtered=0, rejected=0)
    for place, mapped in samples:
        if isinstance(mapped, MappedEvent):
            save(None, mapped.payload + b"\n")
        elif mapped:
            say(f"{place}: {mapped.reason}")
        counts["relayed" if isinstance(mapped, MappedEvent) else "rejected" if mapped else "filtered"] += 1
    say(_SUMMARY.format(**counts))
    sys.exit(int(bool(counts["rejected"])))


def _from_file(mapping: RecordMapping, file: BinaryIO) -> Samples:
    now = time.time_ns() // 1_000
    for number, line in enumerate(file, 1):
        if line.strip():
            yield f"line {number}", mapping.apply(SiteRecord(line), f"line-{number}", now, now)


def _from_topic(mapping: RecordMapping, settings: Settings, topic: str) -> Samples:
    from gradewire.kafka.cluster import KafkaCluster  # Kafka's clients are slow to import.
    from gradewire.relay.bookmarks import Bookmarks
    from gradewire.relay.forwarding import MessageMapper

    with KafkaCluster(settings, sends=False) as kafka:
        mapper = MessageMapper(mapping, _registry(settings), Bookmarks(kafka, topic, group="").id_suffix())
        for partition in kafka.partitions(topic):
            end = kafka.stable_end(partition)
            for fetched in kafka.read(partition, max(kafka.start(partition), end - _SAMPLED_OFFSETS), end):
                for message in fetched.messages:
                    place = f"partition {partition.partition}, offset {message.offset}"
                    yield place, mapper.apply(partition, message)
