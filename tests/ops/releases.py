"""Earlier releases themselves, taken from the project's history."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

COMMITS = {1: "c951a6a", 2: "f1f3b5b"}


@cache
def _unpacked(release):
    archive = subprocess.run(
        ["git", "archive", COMMITS[release], "streams"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"left out: this copy lacks commit {COMMITS[release]}, which a full clone has")
    folder = TemporaryDirectory(prefix=f"release-{release}-")
    subprocess.run(["tar", "x", "-C", folder.name], input=archive.stdout, check=True)
    return folder


def launcher(release, first=""):
    """Python's arguments for a release's `gradewire` command. `first` is code to run before it."""
    on_path = f"import sys; sys.path.insert(0, {_unpacked(release).name + '/streams'!r})"
    return "-c", f"{on_path}\n{first}\nfrom gradewire.cli.main import main; main()"


def start_old_worker(service, release, first="", wait=True):
    service.runs_an_earlier_release = True
    return service.start_worker((*launcher(release, first), "worker"), wait)


def start_new_worker(service, *arguments, **options):
    service.runs_an_earlier_release = False
    return service.start_worker(*arguments, **options)


def run_old(service, release, *arguments):
    command = [sys.executable, *launcher(release), *map(str, arguments)]
    return subprocess.run(command, env=service.env(), capture_output=True, text=True)


def published(service):
    """Every record of the topics that users read."""
    return [sorted(service.read(topic), key=lambda record: record[:2]) for topic in service.topics[2:6]]
