"""The form of the ids that Gradewire makes for files, and for results that come with none."""

import re

MADE_ID = r"file-[0-9a-f]{16}|(?:(?:\d{4}-\d\d-\d\d|undated)-[0-9a-f]{10}|[0-9a-f]{16})(?:[.-]\d+)*"

is_made_id = re.compile(MADE_ID).fullmatch
"""Whether an id or a source was made from a file's content, and not given by the file or its sender."""

TYPED_PREFIX = "typed-"
"""Starts the id of a result that a scorer typed in."""
