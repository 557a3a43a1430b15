"""The tag pairs that PGN and PBN share: [Name "value"]."""

import re

# Real files leave quotes inside a value unescaped, so a value runs to the quote before a bracket.
_TAG = re.compile(r'\[\s*(\w+)\s*["“”](.{0,4000}?)["“”]\s*\]\s*')
_ESCAPE = re.compile(r'\\(["\\])')
STARTS_A_TAG = re.compile(r'\[\s*(?:[A-Za-z]\w*\s*(?:["“]|$)|$)').match


def split_tags(text: str) -> tuple[list[tuple[str, str]], str]:
    """Return the tags at the start of a line, with their names in lower case, and the rest of the line."""
    tags, at = [], 0
    while match := _TAG.match(text, at):
        value = match[2].strip()
        tags.append((match[1].lower(), _ESCAPE.sub(r"\1", value) if "\\" in value else value))
        at = match.end()
    return tags, text[at:]
