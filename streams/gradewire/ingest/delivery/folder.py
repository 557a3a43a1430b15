"""Watches a scoring program's folder, by looking: that works on network drives and on every system."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from gradewire.ingest.formats.reading import files_in

FINAL = "final"
"""A session is running until its file is put in the folder of this name."""

LOOK_SECONDS = 0.5

_Stamp = tuple[int, int]


class WatchedFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen: dict[Path, _Stamp] = {}
        self._sent: dict[Path, _Stamp] = {}

    def watch(self, send: Callable[[Path, bool], bool]) -> None:
        """Until interrupted. `send` gets a file and whether it is final, and gives False to get it again."""
        while True:
            for path in self.look():
                if not send(path, self.is_final(path)):
                    del self._sent[path]
            time.sleep(LOOK_SECONDS)

    def look(self) -> Iterator[Path]:
        """The files that have changed since they were last given, and have held still since the last look."""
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
