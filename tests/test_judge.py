import json
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.atoms import Atom
from knowld.truth.contrast import Verdict
from knowld.truth.judge import judge

DATA = Path(__file__).parent / "data"
PAIRS = json.loads((DATA / "pairs.json").read_text())


def atom(content, title=None, category="fact", **fields):
    times = dict.fromkeys(("tier_since", "created_at", "updated_at", "valid_from"), "")
    return Atom(id="", category=category, title=title or content, content=content, **times, **fields)


def read_cases(name):
    cases = defaultdict(list)
    for line in (DATA / name).read_text().splitlines():
        if line.startswith("["):
            label = line[1 : line.index("]")]
        elif line and not line.startswith("#"):
            cases[label].append([atom(*side.split(" :: ")[::-1]) for side in line.split(" | ")])
    return cases


CASES = read_cases("judge-cases.txt")


def share(label, accepts):
    return sum(accepts(judge(*pair)) for pair in CASES[label]) / len(CASES[label])


@pytest.mark.parametrize("label", ["rival", "compatible", "kept"])
def test_nothing_that_may_still_be_true_is_corrected(label):
    assert [old.content for old, new in CASES[label] if judge(old, new) == Verdict.CORRECTION] == []


def test_most_corrections_are_sure_and_nearly_all_are_noticed():
    assert share("correction", lambda verdict: verdict == Verdict.CORRECTION) >= 0.85
    assert share("correction", lambda verdict: verdict >= Verdict.RIVAL) >= 0.96


def test_rivals_are_marked_and_compatible_claims_are_not():
    assert share("rival", lambda verdict: verdict == Verdict.RIVAL) >= 0.85
    assert share("compatible", lambda verdict: verdict < Verdict.RIVAL) >= 0.93


@pytest.mark.parametrize("title", [lambda own: own, lambda own: None, lambda own: "Note"])
def test_the_outcome_does_not_hang_on_the_title(title):
    def verdicts(kind):
        return [
            judge(*(atom(a["content"], title(a["title"]), a["category"]) for a in p)) for p in PAIRS[kind]
        ]

    assert verdicts("corrections").count(Verdict.CORRECTION) >= 18
    assert max(verdicts("compatible")) < Verdict.RIVAL


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"category": "goal"}),
        ({"conflict_scope": {"env": "a"}}, {"conflict_scope": {"env": "b"}}),
        ({"affected_paths": ["billing/app.py"]}, {"affected_paths": ["search/app.py"]}),
        ({"tags": ["billing"]}, {"tags": ["search"]}),
        ({"steps": ["build", "ship"]}, {}),
        ({"category": "skill", "title": "deploy-app"}, {"category": "skill", "title": "deploy-app-eu"}),
    ],
)
def test_fields_that_set_two_atoms_apart_prevent_a_correction(old, new):
    before, after = "The request timeout is 5 s.", "The request timeout is 9 s."
    assert judge(atom(before), atom(after)) == Verdict.CORRECTION
    assert judge(atom(before, **old), atom(after, **new)) < Verdict.CORRECTION


def test_a_long_atom_is_corrected_only_by_one_that_keeps_the_rest():
    rest = " ".join(f"Paragraph {n} explains module m{n}." for n in range(500))
    old = atom(f"{rest} The timeout is 5 s.")
    assert judge(old, atom(f"{rest} The timeout is 9 s.")) == Verdict.CORRECTION
    assert judge(old, atom("The timeout is 9 s.")) < Verdict.CORRECTION


WORDS = sorted({w for pairs in CASES.values() for pair in pairs for a in pair for w in a.content.split()})
TEXTS = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), min_size=1, max_size=9).map(" ".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_saying_less_or_the_same_never_corrects(first, second, third):
    assert judge(atom(f"{first} {second}", third), atom(f"{first} {third}", second)) in Verdict
    assert judge(atom(f"{first}\n{second}"), atom(first)) < Verdict.RIVAL


@pytest.mark.parametrize("unit", ["a", "漢", "a.", "1,", "dropped "])
def test_a_text_without_spaces_is_judged(unit):
    """A pattern that backtracks would not finish."""
    assert judge(atom("We use Redis."), atom(unit * (290 // len(unit)))) < Verdict.RIVAL
