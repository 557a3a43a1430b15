"""Shows the board: redrawn in place on a terminal, and as plain lines anywhere else."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Self

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from gradewire.events.outputs import Grade
from gradewire.ops.local.demo import bridge, chess, doubles
from gradewire.ops.local.demo.board import NewsLine, Scoreboard, change, figure

_TITLES = {
    chess.POOL: "Chess site (Elo)",
    bridge.POOL: "Bridge club (NGS)",
    doubles.POOL: "Doubles (Weng-Lin)",
}
_WIDEST = 120
_TABLE_WIDTH = 40
_MOST_ROWS = 15
_FINAL_ROWS = 10
_FRAME_LINES = 6


class Screen:
    """Shows the leaders and the news. On exit it prints the final leaders."""

    def __init__(self, board: Scoreboard, heading: Sequence[str], console: Console) -> None:
        self._board = board
        self._heading = heading
        self._console = console
        self._news = deque[NewsLine](maxlen=_MOST_ROWS)
        self._wire = deque[NewsLine](maxlen=_MOST_ROWS)
        self._live = (
            Live(console=console, screen=True, auto_refresh=False) if console.is_interactive else None
        )

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # The terminal or the pipe has gone.
            if self._live:
                self._live.stop()
            self._console.print(self._leaders(_FINAL_ROWS))
            self._console.out("A grade marked ? is provisional.", style="dim")

    def show(self, lines: Iterable[NewsLine]) -> None:
        for line in lines:
            (self._news if line.notable else self._wire).append(line)
            if not self._live:
                self._console.out(_text(line).plain, highlight=False)
        if self._live:
            self._live.update(self._frame(), refresh=True)

    def _frame(self) -> RenderableType:
        room = self._console.height - _FRAME_LINES - len(self._heading)
        rows = max(1, min(_MOST_ROWS, room * 3 // 7))
        news = max(1, min(_MOST_ROWS, (room - rows + 2) // 2))
        wire = max(1, room - rows - news)
        frame = Table.grid()
        frame.add_column(width=min(self._console.width, _WIDEST), no_wrap=True)
        frame.add_row(
            Group(
                Text.assemble(
                    ("Gradewire", "bold"),
                    ("  Made-up players. ? marks a provisional grade. Ctrl-C stops.", "dim"),
                ),
                *(Text(line, style="cyan") for line in self._heading),
                "",
                self._leaders(rows),
                Rule("What happened", align="left", style="dim"),
                *_newest(self._news, news),
                Rule(f"On the grade topics: {self._board.updates:,} updates", align="left", style="dim"),
                *_newest(self._wire, wire),
            )
        )
        return frame

    def _leaders(self, rows: int) -> Table:
        """As many pools, side by side, as the terminal has room for."""
        pools = list(_TITLES)[: max(2, self._console.width // _TABLE_WIDTH)]
        grid = Table.grid(padding=(0, 3), expand=self._live is not None and self._live.is_started)
        for _ in pools:
            grid.add_column(ratio=1)
        grid.add_row(*(self._table(pool, rows) for pool in pools))
        return grid

    def _table(self, pool: str, rows: int) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0, expand=True)
        table.add_column("#", justify="right", style="dim", width=2)
        table.add_column(_TITLES[pool], no_wrap=True, ratio=1, min_width=20)
        table.add_column("Grade ", justify="right", width=6)
        table.add_column("Last", justify="right", width=5)
        for rank, grade in enumerate(self._board.ranking(pool)[:rows], start=1):
            name = Text(self._board.names.get(grade.player, grade.player))
            table.add_row(str(rank), name, _grade(grade), _change(grade))
        return table


def _grade(grade: Grade) -> Text:
    number = figure(grade, grade.grade)
    return (
        Text(f"{number} ", style="bold") if grade.status == "official" else Text(f"{number}?", style="yellow")
    )


def _change(grade: Grade) -> Text:
    return Text(figure(grade, change(grade), "+"), style="red" if change(grade) < 0 else "green")


def _text(line: NewsLine) -> Text:
    text = Text.assemble((f"{line.pool:<12}", "dim"), line.text, no_wrap=True, overflow="ellipsis")
    text.highlight_regex(r"\(\+[\d.]+\)|turns official", "green")
    text.highlight_regex(r"\(-[\d.]+\)|excluded|withdrawn", "red")
    return text


def _newest(lines: deque[NewsLine], count: int) -> list[Text]:
    shown = [_text(line) for line in lines][-count:]
    return [*shown, *(Text() for _ in range(count - len(shown)))]
