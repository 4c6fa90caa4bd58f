"""Each thing a caller can ask for, defined once: `function(scope, request) -> reply`.

An operation is named `module.function`, and its module is imported when it is first called.
"""

import importlib.util
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec

from knowld.atoms import Request
from knowld.errors import KnowlError, Refused
from knowld.recall.scope import Scope

_Function = TypeVar("_Function", bound=Callable[[Scope, Any], Any])


class Nothing(Request):
    """The request of an operation that takes no arguments."""


class Operation(NamedTuple):
    function: Callable[[Scope, Any], Any]
    request_type: type


_OPERATIONS: dict[str, Operation] = {}


def operation(function: _Function) -> _Function:
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    _OPERATIONS[name] = Operation(function, get_type_hints(function)["request"])
    return function


def lookup(name: str) -> Operation:
    if name not in _OPERATIONS and re.fullmatch(r"[a-z]\w*\.\w+", name, re.ASCII):
        module = f"{__name__}.{name.partition('.')[0]}"
        if importlib.util.find_spec(module):
            importlib.import_module(module)
    if name not in _OPERATIONS:
        raise Refused(f"the daemon has no operation {name[:60]!r}; upgrade knowlctl to its version")
    return _OPERATIONS[name]


def run(scope: Scope, name: str, arguments: bytes | msgspec.Raw) -> bytes:
    """JSON in, JSON out. Raises KnowlError for whatever the caller can put right."""
    function, request_type = lookup(name)
    try:
        request: Any = msgspec.json.decode(arguments, type=request_type)
    except msgspec.ValidationError as error:
        raise Refused(_explain(str(error), request_type)) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused(f"the arguments are not valid JSON text ({error})") from None
    try:
        return msgspec.json.encode(function(scope, request))
    except OSError as error:
        raise KnowlError(
            f"{error.filename or 'a file operation failed'}: {error.strerror or error}"
        ) from None


def _explain(complaint: str, request_type: type) -> str:
    """msgspec's complaint, with the argument's name first and without echoing its value."""
    problem, _, place = complaint.partition(" - at `$.")
    place = place.rstrip("`")
    if unknown := re.match(r"Object contains unknown field `(.{0,60})", problem, re.DOTALL):
        known = ", ".join(field.encode_name for field in msgspec.structs.fields(request_type)) or "none"
        name = unknown[1].rstrip("`")
        remedy = f" in {place}; leave it out there" if place else f"; the arguments are: {known}"
        return f"unknown argument {name!r}{remedy}"
    if problem.startswith("Invalid enum value"):
        return f"{place} must be one of: {', '.join(_choices(request_type, place.rpartition('.')[2]))}"
    if limit := re.match(r"Expected `(str|array|object)` of length <= (\d+)", problem):
        unit = "characters" if limit[1] == "str" else "items"
        return f"{place} is over its limit of {int(limit[2]):,} {unit}; shorten or split it"
    return f"{place or 'arguments'}: {problem[0].lower()}{problem[1:]}"


def _choices(request_type: type, name: str) -> list[str]:
    def within(schema: Any) -> list[str]:
        if isinstance(schema, list):
            return [choice for part in schema for choice in within(part)]
        return schema.get("enum") or within([*schema.get("anyOf", []), *filter(None, [schema.get("items")])])

    for definition in msgspec.json.schema(request_type)["$defs"].values():
        if schema := definition.get("properties", {}).get(name.partition("[")[0]):
            return list(map(str, within(schema)))
    return []
