"""A setting's value as a person writes it, in a flag or a form."""

import json
from typing import Any


def setting_value(text: str) -> Any:
    """Parse text as JSON, or return the text itself if it is not JSON."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
