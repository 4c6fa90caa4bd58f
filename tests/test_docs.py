"""The manual says what the product does."""

import re
import shlex
from pathlib import Path

import pytest

from tests import reference

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `python -m tests.reference`"


def test_the_readmes_session_runs_as_shown(project):
    def general(text):
        return re.sub(r"\b[0-9a-f]{16}\b|\d{4}-\d\d-\d\d", "*", text)

    [session] = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    for step in session.split("$ knowlctl ")[1:]:
        command, _, shown = step.partition("\n")
        assert general(project.run(*shlex.split(command)).stdout) == general(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", name.lower()).replace(" ", "-") for name in headings]
    known = {name.split()[1] for name, _ in reference.commands()}
    assert set(re.findall(r"(?:`|^|\$ )knowlctl ([a-z][\w-]+)", text, re.MULTILINE)) <= known
