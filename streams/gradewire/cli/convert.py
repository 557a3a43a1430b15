"""`gradewire convert`"""

import click

from gradewire.cli.output import format_option, say, show
from gradewire.systems import conversions


@click.command(context_settings={"ignore_unknown_options": True})  # A grade may be negative.
@click.argument("name", metavar="[CONVERSION]", required=False)
@click.argument("grades", metavar="[GRADE]...", nargs=-1, type=float)
@format_option
def convert(name: str | None, grades: tuple[float, ...], format_: str) -> None:
    """Put grades on another scale, as in: convert bcf-to-fide 175.

    With no grades, it lists the conversions.
    """
    try:
        lines = list(conversions.CONVERSIONS.values()) if name is None else [conversions.conversion(name)]
        converted = [(grade, conversions.convert(lines[0].name, grade)) for grade in grades]
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    if not grades:
        return show(
            format_, ("conversion", "formula", "caveat"), [(c.name, c.formula, c.caveat) for c in lines]
        )
    if lines[0].caveat:
        say(lines[0].caveat)
    return show(format_, ("grade", "converted"), converted)
