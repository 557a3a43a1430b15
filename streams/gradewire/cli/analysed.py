"""Opens the pool that `report`, `backtest` and `regrade` examine, from files or from the service."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

import click

from gradewire.analysis.errors import AnalysisError
from gradewire.cli.files import Files
from gradewire.cli.service import read_pool
from gradewire.ingest.delivery.offline import OfflineService, collector_paused
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.store.reader import Reader

T = TypeVar("T")


class AnalysedPool:
    def __init__(self, files: Files, settings: Settings) -> None:
        self._settings = settings
        self._offline: OfflineService | None = None
        self.had_refusals = False
        if files.paths:
            self._offline, report = files.rate()
            self.had_refusals = report.failed
            self.name = _choose(files.options.pool, report.pools)
        elif files.options.pool is None:
            raise click.UsageError("give a file, a folder, or --pool alone for a pool in the service")
        elif files.send_options.system or files.send_options.settings:
            raise click.UsageError("--system and --set are for files: a pool in the service has its own")
        else:
            self.name = files.options.pool

    def read(self, work: Callable[[PoolView], T], pool: str | None = None) -> T:
        """Call `work` with a view of the pool, or of another `pool` from the same files or service."""
        if self._offline is None:
            return read_pool(self._settings, pool or self.name, work)
        view = self._offline.view(pool or self.name)
        if view is None or not view.status.exists:
            raise click.ClickException(f"the files have nothing to rate in pool {pool or self.name}")
        return work(view)

    def tally(self) -> Mapping[str, int]:
        if self._offline:
            return self._offline.table.tally(self.name)
        with Reader(self._settings) as reader:
            tables = reader.pool(self.name)
            return tables.tally() if tables else {}


@contextmanager
def analysing(files: Files, settings: Settings) -> Iterator[AnalysedPool]:
    """Yield the pool to analyse. If the files had a refused record, exit with status 1 afterwards."""
    try:
        with collector_paused():
            yield (analysed := AnalysedPool(files, settings))
    except AnalysisError as error:
        raise click.ClickException(str(error)) from None
    if analysed.had_refusals:
        sys.exit(1)


def _choose(asked: str | None, pools: list[str]) -> str:
    if not pools:
        raise click.ClickException("the files have nothing to rate")
    if asked in pools or len(pools) == 1:
        return asked if asked in pools else pools[0]
    raise click.UsageError(
        f"the files hold several pools: choose with --pool among {', '.join(sorted(pools)[:20])}"
    )
