"""Printing. Everything passes through `safe`, so stored text can never drive the terminal."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

import typer

from knowld.errors import Refused

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask for confirmation.")]

# Control characters but tab and newline, and the marks that reorder text.
_UNSAFE = [*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_AS_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE}  # which JSON reads back as they were


def safe(text: object) -> str:
    return str(text).translate(_AS_ESCAPES)


def one_line(text: object) -> str:
    return " ".join(safe(text).split())


def say(text: object = "") -> None:
    sys.stdout.buffer.write(f"{safe(text)}\n".encode(errors="replace"))
    sys.stdout.buffer.flush()


def warn(text: object) -> None:
    print(one_line(text), file=sys.stderr)


def report(reply: Any, as_json: bool, show: Callable[[Any], None] | str) -> None:
    """Print the reply as JSON, or for a person: by a function of it, or as this sentence."""
    if as_json:
        say(json.dumps(reply, ensure_ascii=False, separators=(",", ":")))
    elif isinstance(show, str):
        say(show)
    else:
        show(reply)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing to show.") -> None:
    """Aligned columns. In a terminal the last one wraps, and the lines after a cell's first are dimmed."""
    cells = [[safe("" if cell is None else cell) for cell in row] for row in rows]
    if not cells:
        say(empty)
        return
    header = [[name.upper() for name in columns]] if any(columns) else []
    widths = [max(len(one_line(row[at])) for row in header + cells) for at in range(len(columns) - 1)]
    indent = sum(widths) + 2 * len(widths)
    lines = []
    for position, row in enumerate(header + cells):
        start = "".join(f"{one_line(cell):<{width}}  " for cell, width in zip(row, widths, strict=False))
        if not sys.stdout.isatty():
            lines.append((start + " | ".join(filter(None, map(one_line, row[-1].split("\n"))))).rstrip())
            continue
        for number, text in enumerate(row[-1].split("\n")):
            for piece in _wrap(text, typer.get_terminal_size().columns - indent):
                line = f"{start:<{indent}}{piece}"
                lines.append(typer.style(line, bold=position < len(header) or None, dim=number > 0 or None))
                start = ""
    typer.echo("\n".join(lines))


def _wrap(text: str, width: int) -> list[str]:
    from textwrap import wrap

    return wrap(text, max(width, 30)) or [""]


def fields(pairs: Iterable[tuple[str, object]]) -> None:
    """Names beside their values, leaving out the empty ones."""
    table(("", ""), [(name, value) for name, value in pairs if value not in (None, "", [])])


def confirm(question: str, yes: bool) -> None:
    """Return only if the user agrees. Without a terminal there is nobody to ask."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise Refused("this needs confirmation and there is no terminal to ask on; pass --yes")
    typer.confirm(one_line(question), abort=True, err=True)
