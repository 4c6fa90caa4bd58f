"""Atoms that come by themselves: those that answer a prompt, and those that cite a file."""

from pathlib import PurePath

from knowld.recall import prompts
from knowld.recall.layering import Found
from knowld.sessions import cards
from knowld.sessions.cards import Card, Message

_PROMPT_BUDGET, _PROMPT_ATOMS = 2_400, 3
_FILE_BUDGET, _FILE_ATOMS = 1_800, 5
_CANDIDATES = 30
_LONGEST = 1_000  # characters of one atom


def for_prompt(message: Message, prompt: str) -> None:
    if prompt := cards.without_cards(prompt).strip():
        found = prompts.answers(message.scope, prompt, _PROMPT_ATOMS)
        for layer, hit in found:
            layer.index.retrievals.note([hit.atom.id], prompt)
        card = message.card("prompt", "Memory that may answer this prompt.", _PROMPT_BUDGET)
        _offer(message, card, found, _PROMPT_ATOMS)


def for_files(message: Message, paths: list[str]) -> None:
    """Atoms that cite a file itself come before those that cite a folder around it."""
    scope = message.scope
    folders = list({str(folder) for path in paths for folder in PurePath(path).parents[:-1]})
    found: list[Found] = []
    for names in (paths, folders):
        for layer in scope.layers:
            if names and not layer.repo:  # a linked repository's paths name its own files
                base = f"{message.session.folder}/" if layer.namespace in ("organization", "global") else ""
                found += cards.marked(layer, layer.store.citing([base + name for name in names], _CANDIDATES))
    if found:
        card = message.card("file", "Memory about the files that you just opened or edited.", _FILE_BUDGET)
        if _offer(message, card, found, _FILE_ATOMS):
            card.note("More atoms cite these files: knowl_query with a file's name finds them.")
        for layer, atom in card.atoms:
            layer.index.retrievals.note([atom.id], paths[0])


def _offer(message: Message, card: Card, found: list[Found], limit: int) -> bool:
    """True if something new was left out."""
    for layer, hit in found:
        if message.is_new(hit.atom):
            line = cards.item(message.scope, layer, hit, _LONGEST)
            if len(card.atoms) == limit or not card.add(line, layer, hit.atom, spare=80):
                return True
    return False
