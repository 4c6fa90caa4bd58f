"""What a write retires, disputes and refuses, through MCP."""

from tests.bench.kit import load, show
from tests.harness import ToolError
from tests.test_judge import read_cases

LOGS = ("peps", "adr-govuk-aws", "adr-gsp", "adr-moj-modernisation")


def run(bench):
    machine = bench.machine()
    if pairs := bench.dataset("cases/pairs"):
        show_pairs(machine, "pairs.json", pairs, title="title")
        show_pairs(machine, "pairs.json without titles", pairs, title="content")
    show_held_out(machine)
    linked = found = 0
    for name in (*LOGS, "locomo", "mab-sh-6k"):
        if data := bench.dataset(f"eval/{name}"):
            links, noticed = show_log(machine, name, data["writes"])
            linked, found = (linked + links, found + noticed) if name in LOGS else (linked, found)
    if linked:
        show("peps and ADR logs: predecessor retired or related", found / linked, "0.75")
    if secrets := bench.dataset("cases/secrets"):
        mcp = machine.project().mcp()
        show(
            "secrets.json: stored", sum(is_stored(mcp, "".join(pieces)) for pieces in secrets["refuse"]), "0"
        )
        show(
            "secrets.json: wrongly refused", sum(not is_stored(mcp, text) for text in secrets["accept"]), "0"
        )


def ids(mentions):
    return {mention["id"] for mention in mentions}


def show_held_out(machine):
    cases = read_cases("judge-held-out.txt")
    pairs = {
        kind: [[{"title": atom.title, "content": atom.content} for atom in pair] for pair in cases[label]]
        for kind, label in (("corrections", "correction"), ("compatible", "compatible"))
    }
    show_pairs(machine, "held-out pairs", pairs, title="title", targets=("", ""))


def show_pairs(machine, label, pairs, title, targets=("14", "19")):
    """Each pair in a store of its own. Marked means that the old atom carries `outdatedBy`."""
    fixed, kept = (
        [
            outcome(machine.project(), *(atom | {"title": atom[title]} for atom in pair))
            for pair in pairs[kind]
        ]
        for kind in ("corrections", "compatible")
    )
    show(f"{label}: retired", f"{fixed.count('retired')} of {len(fixed)}", targets[0])
    noticed = fixed.count("retired") + fixed.count("marked")
    show(f"{label}: retired or marked", f"{noticed} of {len(fixed)}", targets[1])
    show(f"{label}: retired, marked or related", f"{len(fixed) - fixed.count('')} of {len(fixed)}")
    show(f"{label}: wrongly retired", f"{kept.count('retired')} of {len(kept)}", "0")
    show(f"{label}: wrongly marked", f"{kept.count('marked')} of {len(kept)}")


def outcome(project, old, new):
    mcp = project.mcp()
    old_id = mcp.call("knowl_store", **old)["id"]
    reply = mcp.call("knowl_store", **new)
    marked = "outdatedBy" in mcp.call("knowl_query", id=old_id)[0]
    project.machine.bridges.pop().close()
    return "retired" if reply["retired"] else "marked" if marked else "related" if reply["related"] else ""


def show_log(machine, name, writes):
    project = machine.project()
    replies = load(project.mcp(), writes)
    links = noticed = 0
    unlinked, earlier = [], {}
    for write in writes:
        reply, replaced = replies[write["id"]], write.get("replaces", [])
        before = {replies[old]["id"] for old in ([replaced] if isinstance(replaced, str) else replaced)}
        earlier[reply["id"]] = before.union(*(earlier.get(old, ()) for old in before))
        links += len(before)
        noticed += len(before & ids(reply["retired"] + reply["related"]))
        unlinked += [(old, write) for old in reply["retired"] if old["id"] not in earlier[reply["id"]]]
    show(f"{name}: retired without a link", len(unlinked), "0")
    for old, write in unlinked:
        print(f"    {old['title'][:80]!r} by {write['content'][:80]!r}")
    if links:
        show(f"{name}: predecessor retired or related", f"{noticed} of {links}")
    show(
        f"{name}: related rows for each write", sum(len(r["related"]) for r in replies.values()) / len(writes)
    )
    show(f"{name}: open disputes", len(project.call("disputes.conflicts", limit=100_000)["disputes"]))
    return links, noticed


def is_stored(mcp, text):
    try:
        return bool(mcp.call("knowl_store", content=text))
    except ToolError:
        return False
