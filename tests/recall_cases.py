"""Reads the `tests/data/recall-*.txt` files, whose first lines give their format."""

from collections import defaultdict
from pathlib import Path


def read(name):
    """An evaluation set: `writes`, and under each kind of line its texts with the ids that they need."""
    cases = defaultdict(list)
    for line in (Path(__file__).parent / "data" / f"recall-{name}.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        head, _, rest = line.partition(" | ")
        kind, _, ids = head.partition(" ")
        if kind == "atom":
            category, title, content = (part.strip() for part in rest.split("|", 2))
            cases["writes"].append(
                {"id": ids, "category": category, "title": title or content, "content": content}
            )
        else:
            cases[kind].append({"text": rest.replace("\\n", "\n"), "relevant": ids.split(",") if ids else []})
    return cases
