"""Calling the daemon, which is started if need be."""

import json
from collections.abc import Callable
from typing import Any

from knowl_shim.wire import Client
from knowlctl.output import warn
from knowld.errors import KnowlError
from knowld.paths import knowl_home

_TIMEOUT = 600.0  # seconds without a reply or any progress


def call(
    operation: str, on_progress: Callable[[str, int, int], None] | None = None, /, **arguments: Any
) -> Any:
    """Run an operation with camelCase arguments, leaving out those that are None. Notices go to stderr."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return call_with(operation, given, on_progress)


def call_with(
    operation: str, arguments: dict[str, Any], on_progress: Callable[[str, int, int], None] | None = None
) -> Any:
    try:
        body = json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        raise KnowlError(
            "an argument is not UTF-8 text; check the terminal's or the file's encoding"
        ) from None
    except ValueError:
        raise KnowlError("a number must be finite; give one such as 0.8") from None
    client = Client(str(knowl_home()))
    report = (lambda step: on_progress(*json.loads(step))) if on_progress else None
    try:
        status, out, err = client.request(
            b"call", [b"operation=" + operation.encode()], body, _TIMEOUT, report
        )
    finally:
        client.close()
    if status == b"error":
        raise KnowlError(err.decode())
    for notice in err.decode().splitlines():
        warn(notice)
    return json.loads(out)
