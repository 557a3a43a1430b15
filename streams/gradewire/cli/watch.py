"""`gradewire send --watch`"""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from gradewire.cli.files import Files, tell
from gradewire.cli.mapping_flags import part_for
from gradewire.cli.output import say
from gradewire.errors import KafkaAway, RedisAway
from gradewire.ingest.delivery.folder import FINAL, WatchedFolder
from gradewire.ingest.delivery.pool_plan import CANNOT_COMPARE
from gradewire.ingest.delivery.pools import UnsuitableSystemError
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.formats.items import IncompleteFile
from gradewire.ingest.formats.reading import read_bytes
from gradewire.store.reader import Busy


def watch(path: Path, files: Files, send_files: Callable[[Files], DeliveryReport]) -> NoReturn:
    with suppress(OSError):
        (path / FINAL).mkdir(exist_ok=True)
    say(f"Watching {path}. To make a session final, move its file into {path / FINAL}. Ctrl-C stops.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        WatchedFolder(path).watch(FolderSender(files, send_files).send)
    sys.exit(0)


class FolderSender:
    def __init__(self, files: Files, send_files: Callable[[Files], DeliveryReport]) -> None:
        self._files = replace(files, options=replace(files.options, lock_seconds=0))
        self._send_files = send_files
        self._troubles: dict[Path, str] = {}

    def send(self, path: Path, final: bool) -> bool:
        """Send one file. Returns False if it should be retried even if it does not change."""
        try:
            data = path.read_bytes()
        except OSError as error:  # On Windows, the scoring program's lock.
            self._wait(path, f"cannot be read ({error.strerror})")
            return False
        # Check and send the same copy, since the program may rewrite the file at any moment.
        options = replace(self._files.options, mapping=part_for(self._files.options, str(path), data))
        for item in read_bytes(str(path), data, options):
            if isinstance(item, IncompleteFile):
                self._wait(path, item.text)
                return True
        send_options = replace(self._files.send_options, running=not final)
        try:
            report = self._send_files(
                replace(self._files, paths=[str(path)], options=options, send_options=send_options, data=data)
            )
        except (KafkaAway, RedisAway, Busy) as error:
            self._wait(path, str(error))
            return False
        except UnsuitableSystemError as error:
            say(f"{path}: refused: {error}")
            return True
        if any(file.question and file.question.text == CANNOT_COMPARE for file in report.files):
            self._wait(path, "no worker has caught up, or Redis cannot be read")
            return False
        self._troubles.pop(path, None)
        tell(report, prefix=time.strftime("%H:%M:%S "))
        return True

    def _wait(self, path: Path, trouble: str) -> None:
        if self._troubles.get(path) != trouble:
            self._troubles[path] = trouble
            say(f"{time.strftime('%H:%M:%S')} {path}: {trouble}; waiting")
