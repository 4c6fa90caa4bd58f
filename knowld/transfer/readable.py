"""A store as Markdown, for people."""

import re
from collections.abc import Iterator
from itertools import count
from typing import get_args

from knowld.atoms import Atom, Category
from knowld.store.atoms import Store

MARK = "<!-- Exported by knowld -->"
_PAGE = 2_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def render(store: Store, namespace: str) -> Iterator[bytes]:
    """The active atoms by category, newest first."""
    yield f"{MARK}\n# {namespace.capitalize()} memory\n".encode()
    for category in get_args(Category):
        for offset in count(0, _PAGE):
            page = store.newest(_PAGE, category=category, offset=offset)
            if not page:
                break
            heading = "" if offset else f"\n## {category.capitalize()}\n"
            yield _CONTROL.sub("", heading + "".join(map(_atom, page))).encode()


def _atom(atom: Atom) -> str:
    facts = [f"`{atom.id}`", atom.valid_from[:10], atom.tier, atom.provenance, atom.local and "local"]
    labels = {"tags": atom.tags, "files": atom.affected_paths, "from": [atom.source] if atom.source else []}
    facts += [f"{name}: {_words(', '.join(values))}" for name, values in labels.items() if values]
    parts = [
        f"### {_words(atom.title)}",
        _passage(atom.content),
        "\n".join(f"{number}. {_words(step)}" for number, step in enumerate(atom.steps, 1)),
        atom.reasoning and f"Why:\n\n{_passage(atom.reasoning)}",
        atom.alternatives and f"Alternatives: {_words('; '.join(atom.alternatives))}",
        " · ".join(str(fact) for fact in facts if fact),
    ]
    return "".join(f"\n{part}\n" for part in parts if part)


def _words(text: str) -> str:
    return re.sub(r"[\\`*<\[]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))


def _passage(text: str) -> str:
    """Quoted, so that it can't pose as the page's structure; as code, if it could load or run anything."""
    if re.search(r"<[a-zA-Z/!?]|!\[", text):
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall(r"`*", text)))
        return f"{fence}text\n{text}\n{fence}"
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
