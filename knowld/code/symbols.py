"""The functions, types and constants that a source file defines, hashed so that layout doesn't matter."""

import codecs
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from knowld.atoms import shorten
from knowld.code.grammars import grammar_of, parse, text_of
from knowld.code.tokens import COMMENTS, digest, tokens
from knowld.screen import find_secret

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_PARSED = 500_000
_MAX_NESTING = 20
_MAX_SIGNATURE = 400
_MAX_LITERAL = 12  # a longer default value may be a secret, and signatures are stored

_KINDS = {
    node_type: kind
    for kind, node_types in {
        "function": "function_definition function_declaration generator_function_declaration"
        " function_signature function_item function_signature_item method_definition method_declaration"
        " method_signature abstract_method_signature method_elem constructor_declaration",
        "class": "class_definition class_declaration abstract_class_declaration record_declaration",
        "interface": "interface_declaration trait_item annotation_type_declaration",
        "enum": "enum_declaration enum_item",
        "type": "type_alias_declaration type_alias_statement type_spec type_alias type_item struct_item"
        " union_item",
        "module": "internal_module module mod_item",
        "macro": "macro_definition",
        "variable": "assignment variable_declarator const_spec var_spec const_item static_item"
        " field_definition public_field_definition assignment_expression",
    }.items()
    for node_type in node_types.split()
}
# These add to the definition inside them: its decorators, `export` or `const`.
_WRAPPERS = {
    "decorated_definition",
    "export_statement",
    "ambient_declaration",
    "expression_statement",
    "lexical_declaration",
    "variable_declaration",
    "field_declaration",
    "constant_declaration",
}
# These only hold definitions, which belong to the scope around them.
_GROUPS = {
    "type_declaration",
    "const_declaration",
    "var_declaration",
    "var_spec_list",
    "enum_body_declarations",
    "if_statement",
    "elif_clause",
    "else_clause",
    "try_statement",
    "except_clause",
    "block",
    "ERROR",
}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function", "lambda"}
_NOT_SIGNATURE = {*COMMENTS, "decorator", "annotation", "marker_annotation", "line_continuation"}
_LITERAL = re.compile(r"""(["']).*?\1""")
_NAME = re.compile(r"(?:(?:module\.)?exports\.)?([#$\w]+)")


class Symbol(msgspec.Struct, frozen=True, array_like=True):
    name: str  # with its owners, as in `Cart.total`; overloads share one
    kind: str
    signature: str
    signature_hash: str
    body_hash: str  # of the whole definition
    first_line: int
    signature_line: int
    last_line: int


class Outline(msgspec.Struct, frozen=True, array_like=True):
    symbols: list[Symbol]
    text_hash: str  # of all the code and comments
    complete: bool  # False after a syntax error, when a missing symbol may still be there

    def named(self, name: str) -> list[Symbol]:
        """The overloads of a full name, or else of a member that only one owner has."""
        members = [symbol for symbol in self.symbols if symbol.name.endswith(f".{name}")]
        unique = members if len({symbol.name for symbol in members}) == 1 else []
        return [symbol for symbol in self.symbols if symbol.name == name] or unique


def split_locator(text: str) -> tuple[str, str]:
    """The path and the symbol's name, if any, of a locator or a plain path."""
    path, _, name = text.removeprefix("symbol://").partition("#")
    if name and (text.startswith("symbol://") or grammar_of(path)):
        return path, name
    return text.removeprefix("symbol://").removeprefix("file://"), ""


def can_outline(path: str, source: bytes) -> bool:
    return bool(grammar_of(path)) and len(source) <= MAX_PARSED and b"\0" not in source


def outline(path: str, source: bytes | None) -> Outline | None:
    """None for another language, and for a binary, huge or unparsable file."""
    grammar = grammar_of(path)
    if not grammar or source is None or not can_outline(path, source):
        return None
    root = parse(grammar, source.removeprefix(codecs.BOM_UTF8))
    if root is None:
        return None
    symbols: list[Symbol] = []
    hashed: dict[int, str] = {}
    comments: list[str] = []
    # Members come before their owner, whose hash then builds on theirs: each token is visited once.
    for name, kind, node, whole in _definitions(root, "", 0):
        hashed[whole.id] = digest(tokens([whole], hashed, comments))
        header = list(_header(node))
        if not any(part.has_error for part in header):
            symbols.append(
                Symbol(
                    name,
                    kind,
                    _signature(header),
                    digest(tokens(header, {}, [])),
                    hashed[whole.id],
                    whole.start_point[0] + 1,
                    header[0].start_point[0] + 1,
                    whole.end_point[0] + 1,
                )
            )
    code = digest(tokens([root], hashed, comments))
    symbols.sort(key=lambda symbol: (symbol.first_line, symbol.name.count(".")))
    return Outline(symbols, digest([code, *comments]), not root.has_error)


def _definitions(
    scope: "Node", owner: str, depth: int, wrapper: "Node | None" = None
) -> Iterator[tuple[str, str, "Node", "Node"]]:
    """Each definition's name, kind and node, and the node that holds all of it."""
    if depth > _MAX_NESTING:
        return
    children = scope.named_children
    if wrapper and sum(child.type in _KINDS for child in children) > 1:
        wrapper = None
    for node in children:
        if node.type in _WRAPPERS:
            yield from _definitions(node, owner, depth + 1, wrapper or node)
        elif node.type in _GROUPS:
            yield from _definitions(node, owner, depth + 1)
        elif node.type == "impl_item" and (body := node.child_by_field_name("body")):
            yield from _definitions(body, f"{owner}{_type_name(node)}.", depth + 1)
        elif name := _name(node, exported=scope.type == "export_statement"):
            kind = "function" if _function_value(node) else _KINDS.get(node.type, "class")
            if receiver := node.child_by_field_name("receiver"):
                name = f"{_type_name(receiver)}.{name}"
            members = node.child_by_field_name("type" if node.type == "type_spec" else "body")
            if members and kind != "function" and (kind != "type" or members.type == "interface_type"):
                yield from _definitions(members, f"{owner}{name}.", depth + 1)
            is_method = kind == "function" and "." in owner + name
            yield owner + name, "method" if is_method else kind, node, wrapper or node


def _name(node: "Node", *, exported: bool) -> str:
    if exported and (node.type in _FUNCTION_VALUES or node.type == "class"):
        return "default"
    if node.type not in _KINDS:
        return ""
    fields = (node.child_by_field_name(field) for field in ("name", "left", "property"))
    match = _NAME.fullmatch(text_of(next(filter(None, fields), None)))
    return match[1] if match else ""


def _type_name(node: "Node") -> str:
    """The bare type of a Rust `impl` or a Go receiver."""
    typed = node.named_children[0] if node.type == "parameter_list" and node.named_children else node
    bare = re.split(r"[<\[]", text_of(typed.child_by_field_name("type")))[0]
    return str(re.split(r"\W+", bare)[-1])


def _value(node: "Node") -> "Node | None":
    return node.child_by_field_name("value") or node.child_by_field_name("right")


def _function_value(node: "Node") -> "Node | None":
    value = node if node.type in _FUNCTION_VALUES else _value(node)
    return value if value and value.type in _FUNCTION_VALUES else None


def _header(node: "Node") -> Iterator["Node"]:
    """The parts of a definition that its callers depend on."""
    function = _function_value(node)
    body = (function or node).child_by_field_name("body") or _value(node)
    if node.type == "type_spec" and (shape := node.child_by_field_name("type")):
        body = shape if shape.type in ("struct_type", "interface_type") else None
    for child in node.children:
        if child == body or child.type == "macro_rule":
            return
        if child == function:
            yield from _header(child)
        elif child.type == "modifiers":
            yield from (part for part in child.children if part.type not in _NOT_SIGNATURE)
        elif child.type not in _NOT_SIGNATURE:
            yield child


def _signature(header: list["Node"]) -> str:
    """The header on one line, without its comments."""
    text, end, stack = "", 0, header[::-1]
    while stack and len(text) <= _MAX_SIGNATURE:
        node = stack.pop()
        is_string = node.is_named and "string" in node.type
        if node.type in COMMENTS:
            continue
        if node.child_count and not is_string:
            stack += reversed(node.children)
            continue
        word = text_of(node)
        text += " " * (node.start_byte > end) + ('"…"' if is_string and len(word) > _MAX_LITERAL else word)
        end = node.end_byte
    text = re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", " ".join(text.split()))
    if _LITERAL.search(text) and find_secret(text):
        text = _LITERAL.sub('"…"', text)
    return shorten(text.removesuffix("=>").rstrip(" :;={"), _MAX_SIGNATURE)
