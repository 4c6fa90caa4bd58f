"""Store, query, the CLI and memory on an evaluation set, beside the floors and the peer."""

from tests.bench import corpus, floors
from tests.bench.kit import resident_mb, settle, show, show_times, timed
from tests.bench.peer import Peer

_SESSIONS = 5
_LARGE = 18_332


def run(bench):
    for name in ("knowl-semantic-suite", "mab-sh-32k"):
        if data := bench.dataset(f"eval/{name}"):
            writes = [
                {
                    "category": write["category"],
                    "title": write.get("title", write["content"]),
                    "content": write["content"],
                }
                for write in data["writes"]
            ]
            compare(bench, name, writes, [query["text"] for query in data["queries"]])
    for size in bench.sizes:
        if size <= _LARGE:  # the peer would take hours to fill a larger one
            questions = [corpus.question(number * 7919 % size) for number in range(200)]
            compare(bench, "docstrings", list(map(corpus.draft, range(size))), questions)


def compare(bench, name, writes, questions):
    print(f"{name}, {len(writes):,} atoms")
    project = bench.project()
    ours = measure(project.mcp, project.cli, writes, questions, lambda: settle(project))
    theirs = {}
    if bench.peer:
        peer = Peer(bench)
        theirs = measure(peer.mcp, peer.run, writes, questions, lambda: None)
    texts = [write["content"] for write in writes[-200:]]
    floor = {
        "store": floors.embedding_and_commit(texts, bench.scratch()),
        "query": floors.embedding(questions),
        "CLI query": floors.importing_typer(),
    }
    for job, least in floor.items():
        show_times(f"  {job}", ours[job], floor=least, peer=theirs.get(job))
    daemon = resident_mb(project.machine.pid)
    show("  daemon, MB", daemon, "under 200")
    show("  a bridge, MB", ours["servers"] / _SESSIONS, "under 12")
    if theirs:
        share = (daemon + ours["servers"]) / theirs["servers"]
        show(
            "  daemon and five bridges / five peer servers",
            f"{share:.2f} of {theirs['servers']:.0f} MB",
            "0.25",
        )
    project.machine.close()


def measure(connect, cli, writes, questions, rest):
    mcp = connect()
    stores = timed(lambda write: mcp.request("tools/call", name="knowl_store", arguments=write), writes)
    rest()
    sessions = [mcp, *(connect() for _ in range(_SESSIONS - 1))]
    for session in sessions:
        session.texts("knowl_query", query="warm up")
    results = {
        "store": stores,
        "query": timed(lambda question: mcp.texts("knowl_query", query=question, limit=10), questions),
        "CLI query": timed(lambda question: cli("query", question), questions[:20]),
        "servers": sum(resident_mb(session.process.pid) for session in sessions),
    }
    for session in sessions:
        session.close()
    return results
