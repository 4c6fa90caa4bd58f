"""Add our entries to a config file's text, or take them out, and touch nothing else."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from knowld.errors import Unusable
from knowld.hosts import documents
from knowld.hosts.documents import Document
from knowld.hosts.plan import HOOK_TOOL, ConfigFile, Default, Item, Keys, Server

_OUR_COMMAND = re.compile(r"/bin/knowl-hook\b")
_TYPESCRIPT = re.compile(r"""\bknowl(?:\.cmd|@[\w.]+|/\S*\.[cm]?js)?["']?\s+agent-\w""")

Test = Callable[[Any], bool]


def _command(handler: dict[str, Any]) -> str:
    words = handler.get("args")
    line = handler.get("command") or handler.get("bash") or ""
    return " ".join(map(str, [line, *(words if isinstance(words, list) else [])]))


def is_ours(handler: Any) -> bool:
    if not isinstance(handler, dict):
        return False
    if handler.get("tool") == HOOK_TOOL:  # the TypeScript Knowl calls a tool of the same name
        return _at(handler, ("input", "scope")) is not None
    return bool(_OUR_COMMAND.search(_command(handler)))


def _is_any_knowls(handler: Any) -> bool:
    if not isinstance(handler, dict):
        return False
    return handler.get("tool") == HOOK_TOOL or is_ours(handler) or bool(_TYPESCRIPT.search(_command(handler)))


def _is_our_server(entry: Any) -> bool:
    return isinstance(entry, dict) and "/bin/knowl-mcp" in _command(entry)


def _at(data: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(data, dict):
            data = data.get(key)
        else:
            data = data[key] if isinstance(data, list) and isinstance(key, int) else None
    return data


def _handlers(node: Any, test: Test, keys: Keys = ()) -> Iterator[Keys]:
    """Where the matching handlers are, in file order. A group that holds no others stands for them."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _handlers(value, test, (*keys, key))
    elif isinstance(node, list):
        for index, element in enumerate(node):
            group = _at(element, ("hooks",))
            if test(element) or (isinstance(group, list) and group and all(map(test, group))):
                yield (*keys, index)
            else:
                yield from _handlers(element, test, (*keys, index))


def _put(document: Document, keys: Keys, value: object) -> None:
    """Set a value, with any containers that are missing on the way to it."""
    while len(keys) > 1 and _at(document.data, keys[:-1]) is None:
        keys, value = keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value}
    if not isinstance(_at(document.data, keys[:-1]), list if isinstance(keys[-1], int) else dict):
        raise TypeError(".".join(map(str, keys[:-1])))
    document.put(keys, value)


def _remove(document: Document, keys: Keys) -> None:
    """Remove a value, with any containers that held nothing else."""
    while len(keys) > 1 and len(_at(document.data, keys[:-1])) == 1:
        keys = keys[:-1]
    document.remove(keys)


def _add_item(document: Document, item: Item) -> Keys:
    elements = _at(document.data, item.keys)
    elements = elements if isinstance(elements, list) else []
    if item.value in elements:
        return (*item.keys, elements.index(item.value))
    # Codex trusts a hook by its index, so an old one is replaced where it stands and a new one goes last.
    old = (keys[0] for keys in _handlers(elements, _is_any_knowls) if len(keys) == 1)
    keys = (*item.keys, next(old, len(elements)))
    _put(document, keys, item.value)
    return keys


def _add_server(document: Document, server: Server) -> None:
    present = _at(document.data, server.keys)
    if not _is_our_server(present):
        _put(document, server.keys, server.value)
        return
    for key, value in server.value.items():
        if key not in present or (key in ("command", "args") and present[key] != value):
            document.put((*server.keys, key), value)


def with_entries(file: ConfigFile, text: str) -> str:
    """The text with the file's entries, and with no other hook of ours or of the TypeScript Knowl."""
    document = documents.parse(file.path, text)
    untouched, wanted = document.text, set()
    try:
        for entry in file.entries:
            if isinstance(entry, Item):
                wanted.add(_add_item(document, entry))
            elif isinstance(entry, Server):
                _add_server(document, entry)
            elif _at(document.data, entry.keys) is None:
                _put(document, entry.keys, entry.value)
    except TypeError as key:
        raise Unusable(
            f"{file.path} was left alone: its {key} has the wrong type; fix it and try again"
        ) from None
    for keys in reversed(list(_handlers(document.data, _is_any_knowls))):
        if keys not in wanted:
            _remove(document, keys)
    return text if document.text == untouched else documents.render(document, text)


def without_entries(file: ConfigFile, text: str, *, typescript_too: bool = False) -> str:
    document = documents.parse(file.path, text)
    untouched = document.text
    for keys in reversed(list(_handlers(document.data, _is_any_knowls if typescript_too else is_ours))):
        _remove(document, keys)
    for entry in file.entries:
        present = _at(document.data, entry.keys)
        if isinstance(entry, Server) and (_is_our_server(present) or (typescript_too and present)):
            _remove(document, entry.keys)
        elif isinstance(entry, Item) and isinstance(present, list) and entry.value in present:
            _remove(document, (*entry.keys, present.index(entry.value)))
    return text if document.text == untouched else documents.render(document, text)


def is_bare(file: ConfigFile, text: str) -> bool:
    """Whether nothing of the user's is in the text, not even a comment."""
    document = documents.parse(file.path, text)
    for entry in file.entries:
        if isinstance(entry, Default) and _at(document.data, entry.keys) == entry.value:
            _remove(document, entry.keys)
    return not document.text.strip("{} \t\r\n")
