"""Runs commands as a user would, and writes the small files that they read."""

import json
from pathlib import Path

from click.testing import CliRunner

from gradewire.cli.main import main


class Runner:
    def __init__(self, env):
        self.env = env

    def __call__(self, *args, code=0, input=None):
        done = CliRunner().invoke(main, list(map(str, args)), input, self.env, catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    def any_status(self, *args):
        return CliRunner().invoke(main, list(map(str, args)), None, self.env, catch_exceptions=False)

    def json(self, *args, **options):
        return json.loads(self(*args, "--format", "json", **options).stdout)

    def grades(self, *args, **options):
        return {grade["player"]: round(grade["grade"], 2) for grade in self.json(*args, **options)}

    def counts(self, *args, **options):
        return self.json("send", *args, **options)["counts"]

    def error(self, *args):
        """The one line that a command fails with, apart from the progress that a slow machine shows."""
        lines = self(*args, code=1).stderr.splitlines()
        errors = [line for line in lines if not line.startswith("waiting for the worker")]
        assert len(errors) == 1, lines
        return errors[0]


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def games(*rows, name="games.csv"):
    """Each row is "DAY WHITE BLACK RESULT", in January 2024."""
    cells = (row.split() for row in rows)
    return write(
        name, "date,white,black,result", *(f"2024-01-{int(d):02},{','.join(rest)}" for d, *rest in cells)
    )


def session(scores, name="session.csv", date="2024-01-09"):
    """`scores` maps two letters, one for each player, to the pair's percentage."""
    rows = (f"{date},Tuesday pairs,{pair[0]},{pair[1]},{score},24" for pair, score in scores.items())
    return write(name, "date,event,player 1,player 2,percentage,boards", *rows)


def events(*some, name="events.jsonl", **shared):
    return write(name, *(json.dumps(shared | event) for event in some))


EVENING = {"ab": 60, "cd": 55, "ef": 51, "gh": 49, "ij": 45, "kl": 40}
