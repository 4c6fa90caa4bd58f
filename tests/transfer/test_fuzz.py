"""Whatever a file holds, an import either works or is refused in words, with nothing changed."""

import copy
import json
import random

import pytest

from tests.harness import ToolError
from tests.transfer.knowl_files import export_records, sealed, write_store
from tests.transfer.test_instructions import GUIDE, adr

ODD = [
    None,
    "",
    "x",
    "\0",
    -1,
    2**70,
    1.5,
    True,
    [],
    [None],
    {},
    {"a": {}},
    "2026-13-45T00:00:00.000Z",
    "é" * 30_000,
]
PIECES = [
    "\n",
    "\n\n",
    "```",
    "---\n",
    "<!--",
    "-->",
    "# ",
    "- ",
    "1. ",
    "> " * 40,
    "**",
    "|a|b|\n|-|-|\n",
    "\t",
    "\r",
]
PIECES += [
    "@a.md",
    "`../../x/y.py`",
    "Superseded by 1",
    "<h1>",
    "[a](",
    "\x0c",
    "\u2028",
    ":",
    "    ",
    "Status: ",
]


def attempt(project, name, content):
    (project.path / name).write_bytes(content)
    before = project.call("recall.newest", status=None, limit=9_999)
    try:
        project.call("transfer.bring_in", paths=[name], onDivergence="theirs")
    except ToolError as error:
        assert "internal error" not in str(error), content[:3_000]
        assert project.call("recall.newest", status=None, limit=9_999) == before
        return False
    project.query("uploads", asOf="2026-03-07")
    project.call("transfer.export", path="after.jsonl")
    assert project.call("transfer.bring_in", paths=["after.jsonl"], onDivergence="fail")["added"] == 0
    return True


def with_one_odd_value(records, chance):
    records = holder = copy.deepcopy(records)
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.05:
            break
        holder = holder[key]
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD)
    return records


@pytest.mark.parametrize("ours", [False, True])
def test_exports_with_a_sound_checksum_and_an_odd_value(project, ours):
    chance, records = random.Random(1), export_records()
    if ours:
        write_store(project.path / "k.db")
        project.call("transfer.bring_in", paths=["k.db"])
        records = list(map(json.loads, project.run("export").stdout.split("\n")[:-2]))
    outcomes = set()
    for number in range(150):
        text = json.dumps(with_one_odd_value(records, chance))
        for digit in "123":  # new ids, so that each goes in whole
            text = text.replace(digit * 16, f"{digit * 12}{number % 40:04}")
        outcomes.add(attempt(project, "in.jsonl", sealed(json.loads(text))))
    assert outcomes == {True, False}


def test_stores_with_damaged_bytes(project):
    chance, sound = random.Random(2), write_store(project.path / "k.db").read_bytes()
    used = [at for at, byte in enumerate(sound) if byte]
    outcomes = set()
    for _ in range(150):
        data = bytearray(sound)
        for at in chance.sample(used, 2):
            data[at] = chance.randrange(256)
        outcomes.add(attempt(project, "in.db", data))
    assert outcomes == {True, False}


def test_markdown_with_pieces_out_of_place(project):
    chance = random.Random(3)
    for number in range(60):
        name, text = ("CLAUDE.md", GUIDE) if number % 2 else ("0001-a.md", adr("1. A", "Accepted", "So."))
        for _ in range(chance.randrange(1, 12)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(PIECES) + text[at + chance.randrange(3) :]
        assert attempt(project, name, text.encode())
        again = project.call("transfer.bring_in", paths=[name])
        assert (again["added"], again["updated"], again["retired"]) == (0, 0, 0)
