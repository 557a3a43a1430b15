"""`gradewire needed`"""

from typing import Any

import click

from gradewire import limits
from gradewire.analysis.advice import GamesAhead, Prospect
from gradewire.cli.output import show, show_text
from gradewire.cli.prospects import AdviceQuestion, describe, figure, row_of, with_question


@click.command()
@click.option("--target", type=float, help="Default: the player's grade, or the lowest first rating.")
@with_question
def needed(question: AdviceQuestion, target: float | None, format_: str) -> None:
    """Find the score that a player needs against a field.

    Players come from the files, or with --pool alone from the service. Anyone can be a bare grade instead.
    """
    if target is not None and not abs(target) <= limits.GRADE:
        raise click.BadParameter(f"give a grade within ±{limits.GRADE:,}", param_hint="--target")

    def work(prospect: Prospect) -> tuple[list[str], dict[str, Any]]:
        goal = prospect.usual_target() if target is None else target
        outcome = prospect.needed(goal)
        row = {"target": goal, "reachable": prospect.reaches(outcome, goal)} | row_of(prospect, outcome)
        return _in_words(prospect, row), row

    def tell(found: tuple[list[str], dict[str, Any]]) -> None:
        words, row = found
        if format_ == "table":
            show_text(words)
        else:
            show(format_, list(row), [list(row.values())])

    question.answer(work, tell)


def _in_words(prospect: Prospect, row: dict[str, Any]) -> list[str]:
    score, target, grade = (figure(row[name]) for name in ("score", "target", "grade"))
    score += f" out of {len(prospect.opponents)}" if isinstance(prospect, GamesAhead) else "%"
    if row["reachable"]:
        answer = f"A grade of {target} needs {score}, which gives {grade}."
    else:
        answer = f"A grade of {target} is out of reach: {score} gives {grade}."
    why = [f"That would be provisional ({row['provisional']})."] if row["provisional"] else []
    return [f"For {describe(prospect)}:", answer, *why]
