"""How often the right atom comes first, chains are whole, and misses are admitted."""

from statistics import fmean

from tests import recall_cases
from tests.agent import Agent
from tests.bench import corpus
from tests.bench.kit import load, settle, show

LOGS = ("peps", "adr-govuk-aws", "adr-gsp", "adr-moj-modernisation")
TOP_ONE = {"knowl-semantic-suite": "0.88", "locomo": "0.62", "knowl-retrieval-governance": ""}
OWN = ("shop", "clinic")
PASTED = "".join(f"2026-05-01T12:{n // 60:02}:{n % 60:02}Z INFO GET /health 200 {n}ms\n" for n in range(300))


class Loaded:
    """A project that holds an evaluation set, asked through MCP."""

    def __init__(self, bench, machine, writes, atoms=0):
        self.project = bench.project(atoms, machine)
        self.mcp = self.project.mcp()
        self.ids = {name: reply["id"] for name, reply in load(self.mcp, writes).items()}
        settle(self.project)

    def rows(self, case, limit=10):
        return self.mcp.call("knowl_query", query=case["text"], limit=limit)

    def wanted(self, case):
        return {self.ids[name] for name in case.get("chain", case["relevant"])}

    def right_first(self, cases):
        """For each case, its first row if that is a right one."""
        firsts = [(self.rows(case) or [{"id": ""}])[0] for case in cases]
        return [
            row if row["id"] in self.wanted(case) else None for row, case in zip(firsts, cases, strict=True)
        ]

    def whole_chains(self, cases, limit=10):
        return fmean(self.wanted(case) <= {row["id"] for row in self.rows(case, limit)} for case in cases)

    def admitted(self, cases):
        return [all(row.get("weak") for row in self.rows(case)) for case in cases]

    def recalled(self, prompt):
        """The card that a new session gets for this prompt, without its start card."""
        agent = Agent(self.project, mcp=self.mcp)
        agent.hook("UserPromptSubmit", prompt=prompt)
        return "".join(agent.heard).partition("Memory that may answer this prompt")[2]


def run(bench):
    machine = bench.machine()
    for size in ("6k", "32k"):
        single, chained = (bench.dataset(f"eval/mab-{kind}-{size}") for kind in ("sh", "mh"))
        if single and chained:
            store = Loaded(bench, machine, single["writes"])
            show(f"mab-sh-{size}: top-1", fmean(map(bool, store.right_first(single["queries"]))), "0.97")
            if chained["writes"] != single["writes"]:
                store = Loaded(bench, machine, chained["writes"])
            show(f"mab-mh-{size}: whole chain in the top 10", store.whole_chains(chained["queries"]), "0.70")
    misses = recall_cases.read("shop")["miss"]
    for name, target in TOP_ONE.items():
        if data := bench.dataset(f"eval/{name}"):
            store = Loaded(bench, machine, data["writes"])
            show_answers(name, store.right_first(data["queries"]), target)
            if "governance" not in name:  # it answers some of them
                show("  unanswerable technical questions marked weak", fmean(store.admitted(misses)), "0.90")
    successors = []
    for data in filter(None, (bench.dataset(f"eval/{name}") for name in LOGS)):
        successors += Loaded(bench, machine, data["writes"]).right_first(data["queries"])
    if successors:
        show("peps and ADR logs: successor first", fmean(map(bool, successors)))
    for name in OWN:
        show_own(bench, machine, name)


def show_answers(name, firsts, target=""):
    show(f"{name}: top-1", fmean(map(bool, firsts)), target)
    show("  of those, not marked weak", fmean(not row.get("weak") for row in firsts if row), "0.90")


def show_own(bench, machine, name):
    cases = recall_cases.read(name)
    store = Loaded(bench, machine, cases["writes"])
    show_answers(f"{name} (model-labelled)", store.right_first(cases["ask"]))
    show("  unanswerable technical questions marked weak", fmean(store.admitted(cases["miss"])), "0.90")
    show("  whole chain in the top 5", store.whole_chains(cases["chain"], 5))
    # What is on the start card is not sent again, so newer atoms have to fill it.
    writes = [write | {"category": "fact"} for write in cases["writes"]]
    writes += [{"id": number, **corpus.draft(-number)} for number in range(1, 25)]
    for size in (0, max(bench.sizes)):
        show_prompts(Loaded(bench, machine, writes, size), cases, size + len(writes))


def show_prompts(store, cases, atoms):
    def cards(kind):
        return [
            (case, store.recalled(f"{log}{case['text']}")) for case in cases[kind] for log in ("", PASTED)
        ]

    delivered = [any(atom_id in card for atom_id in store.wanted(case)) for case, card in cards("prompt")]
    show(f"  prompts, {atoms} atoms: answer delivered", fmean(delivered), "0.85")
    show("    memory shown with no answer", fmean(bool(card) for _, card in cards("quiet")), "at most 0.10")
