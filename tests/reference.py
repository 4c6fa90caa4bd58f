"""Makes docs/reference.md from the code: python -m tests.reference"""
# ruff: noqa: E501 (the long lines are Markdown)

import json
from pathlib import Path

import typer

from knowlctl.main import build
from knowld.config import SETTINGS
from knowld.mcp.tools import listing

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
_INTRODUCTION = """# Reference

<!-- Made by `python -m tests.reference`; a test keeps it current. -->

[Commands](#commands) · [MCP tools](#mcp-tools) · [Settings](#settings) · [Environment and files](#environment-and-files)

## Commands

Results go to stdout, and notices and errors to stderr. `--json` prints what the MCP tool would return. The exit code is
0 for success, 1 for a refusal or a fault, and 2 for a wrong command line. Nothing prompts without a terminal.
"""
_TOOLS = """## MCP tools

`knowlctl serve` speaks MCP on stdio: the revisions with `initialize`, from 2024-11-05, and the stateless 2026-07-28.
A reply's first text block is compact JSON, and notices follow as further blocks. A refusal is a tool error that names
the argument. `knowl_hook` is callable but unlisted: it is how [hosts](hosts.md) deliver events.

- `knowl_store` returns `{id, outcome, retired, related}`, or a list of those for `atoms`. `outcome` is `stored` or
  `duplicate`.
- `knowl_query` returns rows of `{id, category, title, content, namespace, date}`, best first. Where they apply, a row
  also has [`weak`, `via`](recall.md), [`outdatedBy`, `contested`](corrections.md), [`pathsChanged`](code-changes.md),
  `repo`, `author`, `status` and `truncated`. Asking by `id` gives one row with every field. `explain` adds `score`,
  and `includeEvidence` adds `evidence`. With filters and no `query`, the newest matching atoms are listed.
"""
_SETTINGS = """## Settings

`knowlctl config set KEY VALUE` writes the project's `.knowl/config.json`; with `--global`, or outside a project, it
writes the Knowl home's, which every project inherits. A change applies from the next request.
"""
_FILES = """
A model needs a `tokenizer.json` and a `model.onnx` or `model_quantized.onnx`, at its top or under `onnx/`. Setting one
fetches it, and its vectors are made in the background; those of different models never mix.

## Environment and files

| Variable | Meaning |
|---|---|
| `KNOWL_HOME` | The Knowl home, `~/.knowl` by default. Each has its own daemon. |
| `KNOWL_DISABLED` | `1` turns memory off for one run of a host. |

| In the Knowl home | Holds |
|---|---|
| `global.db`, `config.json` | Global memory, and machine-wide settings |
| `projects.json` | Each project's links, remote and pause |
| `bin/` | The launchers that hosts run |
| `snapshots/` | Copies of every store |
| `models/`, `cache/`, `run/` | Models, graphs and the socket; all can be made again |
"""


def _table(columns, rows):
    cells = [columns, ["---"] * len(columns), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in cells)


def commands(command=None, path="knowlctl"):
    """Each command that runs, with its full name."""
    command = command or typer.main.get_command(build())
    if not getattr(command, "commands", None):
        yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def _command(path, command):
    rows = [
        (
            f"`{', '.join(part.opts) if part.opts[0][0] == '-' else (part.metavar or part.name).upper()}`",
            part.help or "",
        )
        for part in command.params
        if part.opts != ["--json"] and not part.hidden
    ]
    example = command.epilog.removeprefix("Example: ")
    summary = f"### {path}\n\n{' '.join(command.help.split())}\n\n```sh\n{example}\n```\n"
    return summary + ("\n" + _table(("Argument", "Meaning"), rows) if rows else "")


def _tool(tool):
    schema = tool["inputSchema"]
    rows = [
        (
            f"`{name}`" + " (required)" * (name in schema.get("required", ())),
            ", ".join(part.get("enum", ())) or part["type"],
            part.get("description", ""),
        )
        for name, part in schema["properties"].items()
    ]
    return f"### {tool['name']}\n\n{tool['description']}\n\n{_table(('Argument', 'Type', 'Note'), rows)}"


def render():
    settings = [
        (
            f"`{key}`",
            f"`{json.dumps(setting.default).strip(chr(34))}`",
            ", ".join(setting.choices),
            setting.help,
        )
        for key, setting in SETTINGS.items()
    ]
    parts = [
        _INTRODUCTION,
        *(_command(*each) for each in commands()),
        _TOOLS,
        *map(_tool, listing()),
        _SETTINGS,
    ]
    return "\n".join([*parts, _table(("Key", "Default", "Choices", "Meaning"), settings)]) + _FILES


if __name__ == "__main__":
    PAGE.write_text(render())
