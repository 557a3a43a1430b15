"""The data folder of `gradewire up`: its lock, and what it remembers from one start to the next."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from gradewire.events.parse import explain
from gradewire.ops.local.jars import KAFKA_VERSION
from gradewire.ops.local.process import LOOPBACK, LocalError, free_port, is_free
from gradewire.ops.local.service import Say

_FILE = "up.json"
_OWNER_ONLY = 0o700  # The folder holds hidden pools and private players, unencrypted.

_Port = Annotated[int, Field(ge=1, le=65_535)]


@dataclass(frozen=True)
class Given:
    """The settings that the user gave for this start."""

    kafka: str | None = None
    redis: str | None = None
    http: str | None = None
    prefix: str | None = None


class Layout(BaseModel):
    """The contents of up.json. A server with no port is one that the user runs.

    That server's address is not saved, since it may hold a password.
    """

    format: Literal[1] = 1
    kafka_port: _Port | None
    redis_port: _Port | None
    worker_port: _Port
    http: Annotated[str, Field(pattern=r":\d{1,5}$")]
    prefix: str
    kafka_version: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")] = "4.4.0"
    """Kafka cannot open the data of a later version, so a folder keeps the version that made it.

    The default is for folders from before the version was recorded.
    """


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LocalError(f"{folder} is in use by another `gradewire up`.") from None
        yield
    finally:
        os.close(descriptor)


def settle(folder: Path, given: Given, say: Say) -> Layout:
    """Choose the ports, and save them in the folder.

    Each is the one that the user gave, or else the one from the last start, or else a free port.
    """
    last = _read(folder) or _first_layout(folder, given)
    kafka_url = given.kafka and f"//{given.kafka}"
    layout = Layout(
        kafka_port=_server_port("Kafka", last.kafka_port, kafka_url, say),
        redis_port=_server_port("Redis", last.redis_port, given.redis, say),
        worker_port=_same_port_if_free("The worker", last.worker_port, say),
        http=given.http or _same_address_if_free(last.http, say),
        prefix=given.prefix or last.prefix,
        kafka_version=last.kafka_version,
    )
    folder.chmod(_OWNER_ONLY)
    _write(folder / _FILE, layout.model_dump_json(indent=2) + "\n")
    return layout


def _read(folder: Path) -> Layout | None:
    try:
        return Layout.model_validate_json((folder / _FILE).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise LocalError(
            f"{folder / _FILE} is damaged, or from a newer Gradewire: {explain(error)}"
        ) from None


def _write(path: Path, text: str) -> None:
    draft = path.with_suffix(".draft")
    with draft.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _first_layout(folder: Path, given: Given) -> Layout:
    for name in ("kafka", "redis"):
        if (folder / name).exists():
            raise LocalError(
                f"{folder} holds {name} but no {_FILE}, so it is not Gradewire's. Name a new folder."
            )
    return Layout(
        kafka_port=_first_port(given.kafka and f"//{given.kafka}"),
        redis_port=_first_port(given.redis),
        worker_port=free_port(),
        http=f"{LOOPBACK}:{free_port()}",
        prefix="gradewire",
        kafka_version=KAFKA_VERSION,
    )


def _first_port(url: str | None) -> int | None:
    """Return the port on which to run a server, or None if `url` names a server that the user runs.

    A loopback address where nothing listens is taken as a request to run the server there.
    """
    if not url:
        return free_port()
    port = _loopback_port(url)
    return port if port and is_free(port) else None


def _server_port(server: str, last: int | None, url: str | None, say: Say) -> int | None:
    variable = f"GRADEWIRE_{server.upper()}"
    if last is None:
        if not url:
            raise LocalError(
                f"This folder was first started with a {server} of your own: set {variable} to it."
            )
        return None
    if not url:
        return _same_port_if_free(server, last, say)
    if port := _loopback_port(url):
        return port
    raise LocalError(
        f"This folder keeps its own {server}, and {variable} names another. "
        f"Unset it, or give a plain address on {LOOPBACK} to move the port."
    )


def _loopback_port(url: str) -> int | None:
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("", "redis") and "@" not in parts.netloc and "," not in parts.netloc
        return parts.port if plain and parts.hostname in (LOOPBACK, "localhost") else None
    except ValueError:
        return None


def _same_port_if_free(name: str, port: int, say: Say) -> int:
    if is_free(port):
        return port
    moved = free_port()
    say(f"{name}'s port {port} has been taken. It moves to {moved}.")
    return moved


def _same_address_if_free(address: str, say: Say) -> str:
    host, _, port = address.rpartition(":")
    return f"{host}:{_same_port_if_free('The API', int(port), say)}"
