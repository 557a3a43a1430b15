"""Asks a file's question at a terminal, and shows answers and remedies as command-line flags."""

import shlex
from pathlib import Path

import click

from gradewire.cli import confirming
from gradewire.cli.mapping_flags import flags_of
from gradewire.cli.output import say
from gradewire.ingest.delivery.report import FileReport, Receipt
from gradewire.ingest.formats.items import Options
from gradewire.ingest.formats.mapping import parse_mapping

_FLAGS_FOR = {"day_first": "--day-first or --month-first", "mapping": "--column FIELD=HEADING"}


def as_flags(options: Options) -> str:
    words: list[str] = []
    for name, value in options.items():
        if name == "mapping":
            words += (word for flag in flags_of(parse_mapping(str(value))) for word in flag)
        elif name == "day_first":
            words.append("--day-first" if value else "--month-first")
        else:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)


def remedy_of(receipt: Receipt) -> str:
    """Return the advice to append to a receipt's reason, or "" if there is none."""
    if receipt.command:
        return f". To do so, run: {receipt.command}"
    if receipt.retry_with:
        return f". To do so, give {as_flags(receipt.retry_with)}"
    return f". Give {_FLAGS_FOR.get(receipt.needs, f'--{receipt.needs}')}" if receipt.needs else ""


def tell_question(file: FileReport) -> None:
    assert file.question is not None
    say(f"{file.name}: {file.question.text}")
    say("Nothing was taken from this file. Run the command again with the flags of the right answer:")
    for answer in file.question.answers:
        say(f"  {answer.label} ({answer.effect})")
        say(f"    {as_flags(answer.options)}")


def answer_to(file: FileReport) -> Options | None:
    """Ask the file's question, and return the chosen answer's options.

    Returns None if there is no terminal, if no answer is chosen, or if the file cannot be read again.
    """
    if file.question is None or not (confirming.is_at_a_terminal() and Path(file.name).is_file()):
        return None
    answers = file.question.answers
    say(f"{file.name}: {file.question.text}")
    for number, answer in enumerate(answers, 1):
        say(f"  {number}. {answer.label} ({answer.effect})")
        say(f"     {as_flags(answer.options)}")
    say("  0. None of these: take nothing from this file")
    chosen: int = click.prompt(
        "Which is right?", type=click.IntRange(0, len(answers)), prompt_suffix=" ", err=True
    )
    return answers[chosen - 1].options if chosen else None
