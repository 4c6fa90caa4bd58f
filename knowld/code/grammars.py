"""Tree-sitter grammars, each loaded when it is first needed."""

import functools
import importlib
import os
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


def parse(grammar: str, source: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(_language(grammar)).parse(source).root_node


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
