"""Watches a scoring program's folder. It polls, because polling works on network drives and on every OS."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from gradewire.ingest.formats.reading import files_in

FINAL = "final"
"""A session counts as running until its file is moved into a subfolder of this name."""

POLL_SECONDS = 0.5

_Stamp = tuple[int, int]
"""A file's modification time in nanoseconds, and its size."""


class WatchedFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen: dict[Path, _Stamp] = {}
        self._sent: dict[Path, _Stamp] = {}

    def watch(self, send: Callable[[Path, bool], bool]) -> None:
        """Call `send(path, is_final)` for each new or changed file, until interrupted.

        If `send` returns False, the file is offered again at the next poll.
        """
        while True:
            for path in self.look():
                if not send(path, self.is_final(path)):
                    del self._sent[path]
            time.sleep(POLL_SECONDS)

    def look(self) -> Iterator[Path]:
        """Yield each file that has changed since it was last yielded, but not since the previous poll."""
        before, self._seen = self._seen, {path: now for path in files_in(self._path) if (now := _stamp(path))}
        self._sent = {path: stamp for path, stamp in self._sent.items() if path in self._seen}
        for path, stamp in sorted(self._seen.items(), key=lambda seen: (seen[1][0], self.is_final(seen[0]))):
            if before.get(path) == stamp != self._sent.get(path):
                self._sent[path] = stamp
                yield path

    def is_final(self, path: Path) -> bool:
        return FINAL in (part.lower() for part in path.relative_to(self._path).parts[:-1])


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
