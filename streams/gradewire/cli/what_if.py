"""`gradewire what-if`"""

from typing import Any

import click

from gradewire.analysis.advice import Prospect
from gradewire.cli.output import say, show
from gradewire.cli.prospects import AdviceQuestion, describe, row_of, with_question


@click.command("what-if")
@click.option("--score", "scores", type=float, multiple=True, help="A total, or one for each game.")
@with_question
def what_if(question: AdviceQuestion, scores: tuple[float, ...], format_: str) -> None:
    """Show what a result would do to a grade. Nothing is stored.

    Players come from the files, or with --pool alone from the service. Anyone can be a bare grade instead.
    With no --score, it shows the whole range. A bridge score is a percentage.
    """

    def work(prospect: Prospect) -> tuple[str, list[dict[str, Any]]]:
        outcomes = [prospect.outcome(scores)] if scores else prospect.outcomes()
        return describe(prospect), [row_of(prospect, outcome) for outcome in outcomes]

    def tell(found: tuple[str, list[dict[str, Any]]]) -> None:
        heading, rows = found
        say(f"For {heading}:")
        show(format_, list(rows[0]), [list(row.values()) for row in rows])

    question.answer(work, tell)
