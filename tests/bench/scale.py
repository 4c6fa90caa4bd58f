"""Every common job at each store size, through MCP and the CLI."""

from knowld import clock
from tests.bench import corpus, floors
from tests.bench.kit import resident_mb, settle, show, show_times, timed


def run(bench):
    for size in bench.sizes:
        print(f"{size:,} atoms")
        project = bench.project(size)
        measure(bench, project, size)
        show("  daemon, MB", resident_mb(project.machine.pid), "200 at 10,000; 450 at 100,000")

        project.machine.close()


def measure(bench, project, size):
    mcp = project.mcp()
    questions = [corpus.question(number * 7919 % size) for number in range(300)]
    drafts = [corpus.draft(size + number) for number in range(300)]
    ids = []

    def tool(name, inputs):
        return timed(lambda arguments: mcp.texts(name, **arguments), inputs)

    queries = tool("knowl_query", [{"query": text, "limit": 10} for text in questions])
    show_times("  query", queries, floor=floors.embedding(questions))
    show_times(
        "  query in one category", tool("knowl_query", [{"query": q, "category": "goal"} for q in questions])
    )
    before_the_writes = clock.now()
    stores = timed(lambda draft: ids.append(mcp.call("knowl_store", **draft)["id"]), drafts)
    show_times(
        "  store", stores, floor=floors.embedding_and_commit([d["content"] for d in drafts], bench.scratch())
    )
    settle(project)
    show_times("  fetch by id", tool("knowl_query", [{"id": atom} for atom in ids]))
    show_times("  feedback", tool("knowl_feedback", [{"itemId": atom, "useful": True} for atom in ids[:100]]))
    show_times(
        "  context", tool("knowl_context", [{"query": q, "tokenBudget": 1000} for q in questions[:100]])
    )
    edits = [
        {"id": atom, "content": f"{draft['content']} Checked."}
        for atom, draft in zip(ids[:100], drafts, strict=False)
    ]
    show_times("  update", tool("knowl_update", edits))
    settle(project)
    past = [{"query": q, "asOf": before_the_writes} for q in questions[:100]]
    show_times("  query as of 400 writes ago", tool("knowl_query", past))
    start = floors.importing_typer()
    commands = {"query": questions, "store": [corpus.draft(-n)["content"] for n in range(1, 11)], "show": ids}
    for name, arguments in commands.items():
        show_times(
            f"  knowlctl {name}",
            timed(lambda text, name=name: project.cli(name, text), arguments[:10]),
            floor=start,
        )
    for name in ("list", "status", "conflicts", "fleet"):
        show_times(f"  knowlctl {name}", timed(project.cli, [name] * 5), floor=start)
    show_times(
        "  knowlctl forget", timed(lambda atom: project.cli("forget", atom, "--yes"), ids[:3]), floor=start
    )
