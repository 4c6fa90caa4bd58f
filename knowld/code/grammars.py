"""Tree-sitter grammars, each loaded when it is first needed."""

import functools
import importlib
import os
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_BY_SUFFIX = {
    suffix: grammar
    for grammar, suffixes in {
        "python": ".py .pyi",
        "javascript": ".js .jsx .mjs .cjs",
        "typescript": ".ts .mts .cts",
        "tsx": ".tsx",
        "go": ".go",
        "rust": ".rs",
        "java": ".java",
    }.items()
    for suffix in suffixes.split()
}
_CHUNK = 4_096
_SPARE_SECONDS = 0.05
_SECONDS_PER_BYTE = 1e-6  # several times what real code takes
LANGUAGES = "Python, JavaScript, TypeScript, Go, Rust and Java"


def grammar_of(path: str) -> str | None:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower())


def family_of(path: str) -> str | None:
    """Files of one family can call each other."""
    grammar = grammar_of(path)
    return "javascript" if grammar in ("typescript", "tsx") else grammar


@functools.cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    if grammar in ("typescript", "tsx"):
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{grammar}")())
    return Language(importlib.import_module(f"tree_sitter_{grammar}").language())


def parse(grammar: str, source: bytes) -> "Node | None":
    """None for text so far from the language that recovering from its errors would take seconds."""
    from tree_sitter import Parser

    parser = Parser(_language(grammar))
    if len(source) <= _CHUNK:
        return parser.parse(source).root_node
    start, gave_up = time.thread_time(), False

    def chunk(offset: int, _point: object) -> bytes:
        """Coming back to Python for each chunk also lets other threads run."""
        nonlocal gave_up
        gave_up |= time.thread_time() - start > _SPARE_SECONDS + offset * _SECONDS_PER_BYTE
        return b"" if gave_up else source[offset : offset + _CHUNK]

    tree = parser.parse(chunk)
    # The second pass reuses every node, and gives a tree whose text is quick to get.
    return None if gave_up else parser.parse(source, tree).root_node


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
