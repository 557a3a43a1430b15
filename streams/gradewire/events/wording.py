"""Plain words for what is wrong with a field, in place of the validator's own."""

from collections.abc import Mapping
from typing import Any

_BY_TYPE = {
    # A pool's name is the only field of an event that has a pattern.
    "string_pattern_mismatch": "use up to 64 small letters, digits, dots, hyphens and underscores",
    "string_type": "give text",
    "string_too_short": "it cannot be empty",
    "string_too_long": "give at most {max_length:,} characters",
    "too_short": "give at least {min_length:,}",
    "too_long": "give at most {max_length:,}",
    "greater_than": "give a number above {gt:,.10g}",
    "greater_than_equal": "give a number from {ge:,.16g} up",
    "less_than_equal": "give a number up to {le:,.16g}",
    "literal_error": "give {expected}",
    "list_type": "give a list",
    **dict.fromkeys(("finite_number", "float_parsing", "float_type"), "give a number"),
    **dict.fromkeys(("int_parsing", "int_from_float", "int_type"), "give a whole number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "give true or false"),
    **dict.fromkeys(("dict_type", "model_type"), "give an object"),
}


def in_plain_words(problem: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return one of pydantic's errors about an event, with a plainer message if there is one."""
    if template := _BY_TYPE.get(problem["type"]):
        return {**problem, "msg": template.format_map(problem.get("ctx", {}))}
    return problem
