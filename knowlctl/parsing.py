"""Typer checks each value with pydantic, whose import would double a command's time. Plain ones need none.

This leans on Typer's internals, so pyproject.toml holds it to one minor version.
"""

from typing import Any

from typer.core import TyperArgument, TyperOption


class _Unchecked:
    def __init__(self, parameter: Any) -> None:
        self._parameter = parameter

    def coerce(self, value: Any, **where: Any) -> Any:
        kind = self._parameter.type_descriptor
        if value is None or (kind.annotation is str and isinstance(value, str)):
            return value
        if kind.annotation == list[str]:
            return list(value)
        if kind.annotation is int and not kind.is_ranged and str(value).isdecimal() and len(str(value)) < 19:
            return int(value)
        return _checked(self._parameter).coerce(value, **where)


_checked = TyperOption.get_runtime_param


def spare_plain_values() -> None:
    for parameter_type in (TyperArgument, TyperOption):
        parameter_type.get_runtime_param = lambda self: _Unchecked(self)  # type: ignore[method-assign,assignment,return-value]
