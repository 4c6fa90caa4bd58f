"""Atoms of realistic length and vocabulary, made from the docstrings of Python's own library and numpy."""

import ast
import json
import random
import re
import sysconfig
import warnings
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import numpy

from knowld import clock
from knowld.atoms import Atom
from knowld.config import DEFAULT_MODEL
from knowld.recall.arrays import pack
from knowld.recall.embedder import Models
from knowld.screen import find_secret
from knowld.store import search
from knowld.store.atoms import Store
from tests.harness import CACHE, real_model

_FOLDER = CACHE / "bench"
_CATEGORIES = ["fact"] * 9 + ["decision"] * 5 + ["architecture"] * 3 + ["constraint", "state", "goal"]


@cache
def _sentences():
    """Each sentence with the module that it came from."""
    path = _FOLDER / "sentences.json"
    if not path.exists():
        found = {}
        for root in (Path(sysconfig.get_path("stdlib")), Path(numpy.__file__).parent):
            for file in sorted(root.rglob("*.py")):
                if not {"site-packages", "test", "tests", "lib2to3"} & set(file.relative_to(root).parts):
                    found |= dict.fromkeys(_prose(file), str(file.relative_to(root)))
        _FOLDER.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(list(found.items())))
    return json.loads(path.read_text())


def _prose(file):
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            for sentence in re.split(r"(?<=\.) ", " ".join((ast.get_docstring(node) or "").split())):
                if (
                    30 < len(sentence) < 220
                    and not re.search(r">>>|--|==", sentence)
                    and not find_secret(sentence)
                ):
                    yield sentence


def draft(number):
    """The arguments of a `knowl_store` call: about 250 characters, and the same for the same number."""
    chance, sentences = random.Random(number), _sentences()
    start = chance.randrange(60, len(sentences) - 60)
    lead, module = sentences[start]
    nearby = chance.sample(
        sentences[start - 60 : start] + sentences[start + 1 : start + 60], chance.choice((1, 2, 2, 3))
    )
    return {
        "category": chance.choice(_CATEGORIES),
        "title": f"{Path(module).stem}: {' '.join(lead.split()[:6]).rstrip('.,:')}",
        "content": " ".join([lead, *(sentence for sentence, _ in nearby)]),
        "affectedPaths": [f"src/{module}"] if chance.random() < 0.4 else [],
    }


def question(number):
    """A question about `draft(number)`, in some of its words."""
    words = draft(number)["content"].split()
    start = random.Random(-number).randrange(max(len(words) - 7, 1))
    return f"what about {' '.join(words[start : start + 7])}?"


def copy_store(atoms, target, first=0, embedded=True):
    """Put a store of the first drafts at this path. Their vectors are cached, since they take minutes."""
    known = vectors(first + atoms) if embedded else None
    target.parent.mkdir(parents=True, exist_ok=True)
    store, now, fingerprint = Store(target), clock.now(), embedder().fingerprint
    store.create()
    with store.transaction():
        for number in range(first, first + atoms):
            key = store.put(atom(number, now), "store")
            if embedded:
                search.put_vectors(store, key, fingerprint, [known[number].tobytes()])
    store.close()


def atom(number, now):
    fields = draft(number)
    return Atom(
        id=random.randbytes(8).hex(),
        affected_paths=fields.pop("affectedPaths"),
        **fields,
        **dict.fromkeys(("tier_since", "created_at", "updated_at", "valid_from"), now),
    )


@cache
def embedder():
    real_model()
    return Models(CACHE).get(DEFAULT_MODEL)


def _embed(number):
    return pack(embedder().opening(atom(number, "").text)[0])


def vectors(count):
    path = _FOLDER / "vectors.npy"
    known = numpy.load(path) if path.exists() else numpy.zeros((0, 384), numpy.float16)
    if len(known) < count:
        _sentences()
        with Pool() as pool:
            blobs = pool.map(_embed, range(len(known), count), 100)
        known = numpy.vstack(
            [known, numpy.frombuffer(b"".join(blobs), numpy.float16).reshape(len(blobs), -1)]
        )
        numpy.save(path, known)
    return known
