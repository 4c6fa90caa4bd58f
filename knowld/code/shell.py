"""Which files a shell command shows and which it changes, judged from its text alone.

A read asserts that the agent saw a file's text, and may later cost it a refused write, so doubt declines.
"""

import os
import re
import shlex
from typing import TYPE_CHECKING

import msgspec

from knowld.code import programs
from knowld.code.grammars import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_COMMAND = 200_000
_MAX_NESTING = 100
ANYWHERE = "/"

_EXPANDS = re.compile(r"^~|(?<!\\)[*?\[{$`]")


class Effects(msgspec.Struct):
    """Paths are absolute."""

    reads: list[str] = []
    writes: list[str] = []  # files that it edits, replaces or removes
    texts: dict[str, str] = {}  # what `cat` puts into some of those from a here-document
    rewrites: list[str] = []  # files or directories in which a formatter or a bulk edit may change anything
    moves_tree: bool = False  # git may have changed any file, and not as the agent's own edit


def effects(command: str, cwd: str) -> Effects:
    walk = _Walk(cwd)
    walk.script(command, shown=True, depth=0)
    found = walk.found
    found.reads, found.writes = list(dict.fromkeys(found.reads)), list(dict.fromkeys(found.writes))
    return found


class _Walk:
    """Follows a script in the order in which it runs. `shown` says that output surely reaches the agent."""

    def __init__(self, cwd: str) -> None:
        self.cwd: str | None = cwd  # None after a `cd` to who knows where
        self.found = Effects()

    def script(self, text: str, *, shown: bool, depth: int) -> None:
        if len(text) <= MAX_COMMAND and (root := parse("bash", text.encode(errors="replace"))):
            self._statement(root, shown and not root.has_error, depth, [])

    def _statement(self, node: "Node", shown: bool, depth: int, redirects: list["Node"]) -> None:
        if depth > _MAX_NESTING:
            return
        depth += 1
        cwd = self.cwd
        if node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            own = [child for child in node.named_children if child != body]
            self._statement(body or own[0], shown, depth, own + redirects)
        elif node.type in ("program", "list"):
            self._sequence(node, shown, depth, redirects)
        elif node.type == "pipeline":
            self._pipeline(node, shown, depth, redirects)
        elif node.type == "command":
            redirects, words = node.children_by_field_name("redirect") + redirects, _words(node)
            earlier = len(self.found.writes)
            self._redirect(redirects, depth)
            bodies = [part for each in redirects for part in each.children if part.type == "heredoc_body"]
            if words == ["cat"] and bodies and self.found.writes[earlier:]:
                self.found.texts[self.found.writes[earlier]] = text_of(bodies[0])
            self._command(words, shown and not redirects, depth, redirects)
        elif node.type in ("subshell", "compound_statement"):
            self._redirect(redirects, depth)
            self._sequence(node, shown and not redirects, depth, [])
            self.cwd = cwd if node.type == "subshell" else self.cwd
        elif node.type != "function_definition":  # a branch or a loop, which may not have run
            self._redirect(redirects, depth)
            self._sequence(node, False, depth, [])
            self.cwd = cwd if cwd == self.cwd else None

    def _sequence(self, node: "Node", shown: bool, depth: int, redirects: list["Node"]) -> None:
        parts = node.children
        for at, part in enumerate(parts):
            if part.is_named:
                cwd, is_last = self.cwd, at == len(parts) - 1
                fallback = at > 0 and parts[at - 1].type == "||"
                background = not is_last and parts[at + 1].type == "&"
                # The grammar hangs the last command's redirect on the whole list.
                self._statement(part, shown and not (fallback or background), depth, redirects * is_last)
                if self.cwd != cwd and (fallback or background):
                    self.cwd = cwd if background else None

    def _pipeline(self, node: "Node", shown: bool, depth: int, redirects: list["Node"]) -> None:
        stages = [stage for stage in node.named_children if stage.type != "comment"]
        passed_on = [shown]
        for stage in reversed(stages[1:]):
            plain = stage.type == "command" and not redirects and not stage.child_by_field_name("redirect")
            passed_on.append(passed_on[-1] and plain and programs.shown_files(_words(stage)) == [])
        for stage in stages:
            cwd = self.cwd
            self._statement(stage, passed_on.pop(), depth, redirects * (stage == stages[-1]))
            self.cwd = cwd

    def _redirect(self, redirects: list["Node"], depth: int) -> None:
        for node in redirects:
            if node.type == "heredoc_redirect":  # which holds the rest of its line
                self._redirect(node.children_by_field_name("redirect"), depth)
                self._sequence(node, False, depth, [])
            elif target := node.child_by_field_name("destination"):
                operator = next(child.type for child in node.children if not child.is_named)
                if operator in (">", ">|", "&>"):
                    self._change([_literal(target)], self.found.writes)
                elif operator in (">>", "&>>"):  # an append rests on nothing that was read
                    self._change([_literal(target)], self.found.rewrites)

    def _command(self, words: programs.Words, shown: bool, depth: int, redirects: list["Node"]) -> None:
        words = programs.unwrapped(words)
        if not words:
            return
        if words[0] in ("cd", "pushd", "popd"):
            targets = programs.operands(words)
            self.cwd = self._resolve(targets[0]) if len(targets) == 1 else None
        elif script := programs.inner_script(words):
            cwd = self.cwd
            self.script(script, shown=shown, depth=depth)
            self.cwd = cwd
        elif (files := programs.shown_files(words)) is not None:
            self.found.reads += filter(None, map(self._resolve, files if shown else []))
        elif (files := programs.written_files(words)) is not None:
            self._change(files, self.found.writes)
        elif (files := programs.formatted_files(words)) is not None:
            # A word that names nothing is a subcommand or an option's value.
            paths = [file for file in files if not (path := self._resolve(file)) or os.path.exists(path)]
            self._change(paths or [None], self.found.rewrites)
        elif programs.edits_inline(words, "".join(map(text_of, redirects))):
            self.found.rewrites.append(ANYWHERE)
        elif programs.moves_tree(words):
            self.found.moves_tree = True

    def _change(self, files: programs.Words, into: list[str]) -> None:
        for path in map(self._resolve, files):
            if path is None:
                self.found.rewrites.append(ANYWHERE)
            elif not path.startswith("/dev/"):
                into.append(path)

    def _resolve(self, word: str | None) -> str | None:
        if not word or not (self.cwd or os.path.isabs(word)):
            return None
        return os.path.normpath(os.path.join(self.cwd or "", word))


def _words(command: "Node") -> programs.Words:
    name = command.child_by_field_name("name")
    nodes = [*name.children, *command.children_by_field_name("argument")] if name else []
    return [_literal(node) for node in nodes]


def _literal(node: "Node") -> str | None:
    """A word without its quotes, or None if the shell would still expand it."""
    for part in node.children if node.type == "concatenation" else [node]:
        if part.type in ("word", "number"):
            if part.named_child_count or _EXPANDS.search(text_of(part)):
                return None
        elif part.type not in ("string", "raw_string") or any(
            inner.type != "string_content" for inner in part.named_children
        ):
            return None
    text = text_of(node)
    if not any(quote in text for quote in "'\"\\"):
        return text
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "string":
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1])
    try:
        return "".join(shlex.split(text))
    except ValueError:
        return None
