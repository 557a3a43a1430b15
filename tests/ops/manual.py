"""Reads the pages under docs/, so that tests can do as they say."""

import re
from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def table_rows(page, heading):
    """The cells of the first table whose first column has this heading."""
    lines = dropwhile(lambda line: not line.startswith(f"| {heading} |"), text_of(page).splitlines())
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in takewhile(bool, lines)][2:]
    assert rows, f"{page} has no table of {heading}"
    return rows


def quoted(text):
    return re.findall(r"`(.*?)`", text)
