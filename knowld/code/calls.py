"""Whether an edit calls a given symbol, judged by names. A wrong yes refuses a write, so doubt says no."""

import os
import re
from functools import cached_property

from knowld.code.files import snapshot
from knowld.code.grammars import family_of, grammar_of
from knowld.code.symbols import outline

# The lookbehind and the possessive keep this linear on a long word.
_CALL = re.compile(r"(\.|::)?(?<![\w$])([\w$]++)(?:!|(?:::)?<[\w\s,.<>\[\]]{0,80}>)?\(|<([A-Z]\w*+)")
_STRINGS = r""""{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|(?<![fF\\])(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_NOT_CODE = {
    "python": re.compile(rf"{_STRINGS}|#.*"),
    None: re.compile(rf"{_STRINGS}|//.*|/\*[\s\S]*?(?:\*/|\Z)"),
}
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn) +[\w$]+")
_ALIAS = re.compile(r"\b(\w++) as (\w+)")
_CONSTRUCTORS = {"__init__", "__new__", "constructor"}
_FOLDER_MODULES = {"__init__", "index", "mod"}

_AFTER_KEYWORD = re.compile(rb"(?:def|class|fn|func|struct|macro_rules!|\)) (\w+)")
_BEFORE_BRACKET = re.compile(rb"(?<![\w$])([\w$]++)(?= ?[(=<{:]| extends)")


def likely_names(path: str, source: bytes) -> frozenset[str]:
    """The callable names that a file defines, and some more, at a fraction of the cost of parsing it."""
    pattern = _BEFORE_BRACKET if family_of(path) in ("javascript", "java") else _AFTER_KEYWORD
    return frozenset(map(bytes.decode, pattern.findall(source)))


class Edit:
    """Text about to go into a source file."""

    def __init__(self, root: str, path: str, text: str) -> None:
        self._root, self._path, self._text = root, path, text
        not_code = _NOT_CODE["python" if grammar_of(path) == "python" else None]
        calls = _CALL.findall(_DEFINITION.sub("", not_code.sub("", text))) if grammar_of(path) else []
        self._qualified = {name for dot, name, _ in calls if dot}
        self._bare = {name or element for dot, name, element in calls if not dot}
        if self._bare:
            imports = (line for line in f"{self._source}\n{text}".splitlines() if " as " in line)
            self._bare |= {name for name, alias in _ALIAS.findall("\n".join(imports)) if alias in self._bare}
        self.called = self._bare | self._qualified

    def calls(self, path: str, symbol: str, *, ambiguous: bool) -> bool:
        """`ambiguous` says that another file is known to define the same name."""
        *owners, name = symbol.split(".")
        if name in _CONSTRUCTORS and owners:
            name = owners.pop()
        if name not in self.called or family_of(path) != family_of(self._path):
            return False
        if name in self._bare and not owners:
            return not self._defines(name) and (not ambiguous or self._mentions(_module(path)))
        # `get` and `close` are on every object; `apply_discount` is hardly another's.
        distinctive = name in self._qualified and not ambiguous and re.search(r"[a-z](_[a-z]|[A-Z])", name)
        return bool(distinctive) or any(map(self._mentions, [_module(path), *owners]))

    @cached_property
    def _source(self) -> str:
        version = snapshot(self._root, self._path)
        return version.data.decode(errors="replace") if version and version.data else ""

    def _defines(self, name: str) -> bool:
        """A variable doesn't count, since it may be an import, as in `const load = require(...)`."""
        texts = (text.encode(errors="replace") for text in (self._source, self._text))
        outlines = (outline(self._path, text) for text in texts if name in likely_names(self._path, text))
        symbols = (symbol for found in outlines if found for symbol in found.symbols)
        return any(symbol.name == name and symbol.kind != "variable" for symbol in symbols)

    def _mentions(self, word: str) -> bool:
        return bool(re.search(rf"(?i)(?<!\w){re.escape(word)}\b", f"{self._source}\n{self._text}"))


def _module(path: str) -> str:
    """The word by which other files import this one."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) or name if name in _FOLDER_MODULES or path.endswith(".go") else name
