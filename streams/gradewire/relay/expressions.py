"""JMESPath over a site's record, with the functions that a mapping adds."""

from functools import cache
from typing import Any, TypeAlias

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from gradewire.relay.records import SiteRecord, parse_json

Node: TypeAlias = Any
"""A parsed expression, or a part of one: a dict with a `type`, a `value` and `children`."""

# A sentinel, compared by identity. It is an empty list so that JMESPath treats it as false, like null.
_MISSING: list[Any] = []


class _RecordFunctions(Functions):
    def __init__(self, record: SiteRecord) -> None:
        self._record = record
        self._parse = cache(parse_json)  # Each of an event's fields may unpack the same text.

    @signature({"types": []})
    def _func_from_json(self, text: Any) -> Any:
        """Parse text as JSON, and pass anything else through. So a field may hold either form."""
        return self._parse(text, "the text given to from_json") if isinstance(text, str) else text

    @signature({"types": ["array-array"]})
    def _func_from_items(self, pairs: list[list[Any]]) -> dict[str, Any]:
        """Build a map from pairs, for a map whose keys come from the record, such as a `weight`."""
        if not all(len(pair) == 2 and type(pair[0]) in (str, int) for pair in pairs):
            raise ValueError("from_items takes pairs of an id and a value")
        return {str(key): value for key, value in pairs}

    @signature({"types": ["string"]})
    def _func_header(self, name: str) -> str | None:
        return self._record.header(name)

    @signature()
    def _func_key(self) -> Any:
        return self._record.key


class _MissingAwareInterpreter(TreeInterpreter):
    """Returns `_MISSING` where plain JMESPath would return null for a field that the record lacks."""

    def visit_field(self, node: Node, value: Any) -> Any:
        return value.get(node["value"], _MISSING) if isinstance(value, dict) else _MISSING

    def visit_index(self, node: Node, value: Any) -> Any:
        is_there = isinstance(value, list) and -len(value) <= node["value"] < len(value)
        return value[node["value"]] if is_there else _MISSING

    def visit_function_expression(self, node: Node, value: Any) -> Any:
        found = TreeInterpreter(self._options).visit(node, value)  # type: ignore[attr-defined]
        return _MISSING if found is None else found


class Evaluator:
    """Evaluates expressions over one record. Its methods raise ValueError."""

    def __init__(self, record: SiteRecord) -> None:
        self._value = record.value
        self._options = Options(custom_functions=_RecordFunctions(record))
        self._interpreter = TreeInterpreter(self._options)

    def value_of(self, expression: Node) -> Any:
        try:
            return self._interpreter.visit(expression, self._value)
        except (TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError(str(error)) from None

    def is_missing(self, expression: Node) -> bool:
        """Return whether an expression gave null because a field is absent, and not because it is null."""
        return _MissingAwareInterpreter(self._options).visit(expression, self._value) is _MISSING


def compile_expression(text: str) -> Node:
    """Parse a JMESPath expression, or raise ValueError."""
    try:
        expression: Node = jmespath.compile(text).parsed
        _check_functions(expression)
    except (JMESPathError, RecursionError) as error:
        cause = str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":")
        raise ValueError(f"{text!r:.200} is not JMESPath ({cause})") from None
    return expression


def _check_functions(node: Node) -> None:
    """Refuse an unknown function now. JMESPath would report it only later, once for every record."""
    if node["type"] == "function_expression" and node["value"] not in _RecordFunctions.FUNCTION_TABLE:
        raise ValueError(f"there is no function {node['value']}()")
    for child in node["children"]:
        if isinstance(child, dict):
            _check_functions(child)
