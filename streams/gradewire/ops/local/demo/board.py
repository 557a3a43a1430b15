"""What a reader of the two grade topics knows: everyone's current grade, and what has just changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gradewire.events.outputs import Grade, Status
from gradewire.systems import display_of

_MOST_PLAYERS_A_LINE = 4


@dataclass(frozen=True)
class TopicRecord:
    """One record of a grade topic. A tombstone has no grade."""

    pool: str
    player: str
    status: Status
    grade: Grade | None


@dataclass(frozen=True)
class NewsLine:
    pool: str
    text: str
    notable: bool = False


def figure(grade: Grade, value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{display_of(grade.system).places}f}"


def change(grade: Grade) -> float:
    return 0.0 if grade.previous is None else grade.grade - grade.previous


class Scoreboard:
    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names
        self.updates = 0
        self._grades: dict[tuple[str, Status], dict[str, Grade]] = defaultdict(dict)

    def ranking(self, pool: str) -> list[Grade]:
        """A player's current grade is the provisional one if there is one, and otherwise the official one."""
        current = self._grades[pool, "official"] | self._grades[pool, "provisional"]
        return sorted(current.values(), key=lambda grade: (-grade.grade, grade.player))

    def take(self, updates: Iterable[TopicRecord]) -> list[NewsLine]:
        """Apply the updates, and return a line of news for each cause and for each milestone."""
        by_cause: dict[tuple[str, str, str | None], dict[str, Grade]] = defaultdict(dict)
        milestones = []
        for update in updates:
            self.updates += 1
            milestones += self._apply(update)
            if grade := update.grade:
                by_cause[grade.pool, grade.cause.type, grade.cause.id][grade.player] = grade
        return [*(self._moves(list(grades.values())) for grades in by_cause.values()), *milestones]

    def _apply(self, update: TopicRecord) -> list[NewsLine]:
        grades, name = self._grades[update.pool, update.status], self._name(update.player)
        before = grades.pop(update.player, None)
        if update.grade:
            grades[update.player] = update.grade
        if update.status == "provisional" or (before and update.grade):
            return []
        if update.grade is None:
            return (
                [NewsLine(update.pool, f"{name}'s official grade is withdrawn.", notable=True)]
                if before
                else []
            )
        unit = display_of(update.grade.system).unit
        reached = f"{figure(update.grade, update.grade.grade)}, after {update.grade.played} {unit}s"
        return [NewsLine(update.pool, f"{name} turns official at {reached}.", notable=True)]

    def _moves(self, grades: list[Grade]) -> NewsLine:
        first = grades[0]
        cause = f"{first.cause.type} {first.cause.id}"
        if len(grades) > _MOST_PLAYERS_A_LINE:
            most = max(grades, key=lambda grade: abs(change(grade)))
            text = f"{cause}: {len(grades)} grades move, led by {self._move(most)}"
            return NewsLine(first.pool, text, notable=first.cause.type != "session")
        return NewsLine(first.pool, f"{cause}: {', '.join(self._move(grade) for grade in grades)}")

    def _move(self, grade: Grade) -> str:
        mark = "?" if grade.status == "provisional" else ""
        moved = figure(grade, change(grade), "+")
        return f"{self._name(grade.player)} {figure(grade, grade.grade)}{mark} ({moved})"

    def _name(self, player: str) -> str:
        return self.names.get(player, player)
