"""A syntax tree as tokens that stay the same under a formatter, and differ when the meaning does."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from knowld.code.grammars import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

COMMENTS = {"comment", "line_comment", "block_comment"}
# The tree's shape already says what these say.
_PUNCTUATION = {"(", ")", "{", "}", ",", ";", "line_continuation", "empty_statement"}
# Formatters add and drop these around a single child.
_WRAPPERS = {
    "parenthesized_expression",
    "parenthesized_type",
    "formal_parameters",
    "required_parameter",
    "block",
    "use_list",
    "tuple_pattern",
    "case_pattern",
}
_SAME_AS = dict.fromkeys(("expression_list", "pattern_list", "tuple_pattern"), "tuple")
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal"}
_STRING = re.compile(r"""([A-Za-z]*)("{3}|'{3}|"|')(.*)\2""", re.DOTALL)


def digest(tokens: Iterable[str]) -> str:
    return hashlib.blake2b("\0".join(tokens).encode(), digest_size=8).hexdigest()


def tokens(nodes: list["Node"], hashed: Mapping[int, str], comments: list[str]) -> Iterator[str]:
    """A node whose id is in `hashed` counts as that hash. The words of comments go to `comments`."""
    stack: list[Node | None] = [*reversed(nodes)]
    while stack:
        node = stack.pop()
        if node is None:
            yield ")"
            continue
        kind = node.type
        if kind in _PUNCTUATION:
            continue
        if kind in COMMENTS:
            comments += re.findall(r"[^\s#/*]+", text_of(node))
        elif node.id in hashed:
            yield hashed[node.id]
        elif kind == "string":
            yield _string(node)
        elif kind == "concatenated_string":
            parts = [_string(part).partition('"') for part in node.children if part.type == "string"]
            yield max((part[0] for part in parts), default="") + '"' + "".join(part[2] for part in parts)
        elif kind == "type":  # a Python annotation, which parses differently in parentheses
            yield re.sub(r"""[\s(),'"]|#.*""", "", text_of(node))
        elif kind == "jsx_text":
            yield from text_of(node).split()
        elif kind in _NUMBERS:
            yield _number(text_of(node).lower())
        elif not node.child_count or kind.endswith("string_literal"):
            yield text_of(node).replace("\r\n", "\n")
        elif kind == "union_type" and node.named_child_count == 1:  # the leading bar of a wrapped union
            stack += node.named_children
        else:
            if kind not in _WRAPPERS or not _only_wraps(node):
                yield "(" + _SAME_AS.get(kind, kind)
                stack.append(None)
            stack += reversed(node.children)


def _only_wraps(node: "Node") -> bool:
    unpacks = node.type == "tuple_pattern" and any(child.type == "," for child in node.children)
    return not unpacks and sum(child.type not in COMMENTS for child in node.named_children) == 1


def _number(text: str) -> str:
    return text.strip("0") if "." in text and "e" not in text else text.replace("e+", "e")


def _string(node: "Node") -> str:
    match = _STRING.fullmatch(text_of(node).replace("\r\n", "\n"))
    if not match:
        return text_of(node)
    prefix, _, content = match.groups()
    parent = node.parent
    if parent and parent.type == "pair" and parent.children[0] == node and _is_javascript(node):
        return content  # a key means the same with and without quotes
    if parent and parent.type in ("expression_statement", "block", "module"):  # a docstring
        content = " ".join(content.split())
    content = re.sub(r"\\[xuU][0-9A-Fa-f]+", lambda escape: escape[0].lower(), content)
    return "".join(sorted(prefix.lower().replace("u", ""))) + '"' + re.sub(r"""\\?['"]""", '"', content)


def _is_javascript(string: "Node") -> bool:
    return not string.children[0].is_named
