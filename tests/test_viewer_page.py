"""The viewer in real Chromium. A script error or a breach of the content policy fails any of these."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.agent import Agent
from tests.viewing import CHROMIUM, chromium, serving

pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("CI") != "true", reason="run .ci/install-browser first"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "chromium is not on PATH"
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_page(viewport={"width": 1300, "height": 800}) as opened:
        opened.on("pageerror", faults.append)
        opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line))
        yield opened
    assert faults == []


@pytest.fixture
def viewer(project):
    with serving(project) as served:
        yield served


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_adding_finding_editing_and_archiving_by_keyboard(project, viewer, page):
    page.goto(viewer.url)
    expect(page.get_by_text("Memory is empty")).to_be_visible()
    page.keyboard.press("n")
    page.keyboard.type("Customers pay through Stripe")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#atom h1")).to_have_text("Customers pay through Stripe")
    [atom] = [row["id"] for row in project.call("recall.newest")]
    assert project.show(atom)["provenance"] == "user_stated"

    project.store("The logo is blue.")
    expect(page.get_by_role("option")).to_have_count(2)  # without a reload
    page.keyboard.press("k")
    expect(page.locator("#atom h1")).to_have_text("The logo is blue.")
    page.keyboard.type("/billing vendor")
    expect(page.get_by_role("option").first).to_contain_text("Stripe")
    expect(page.locator("#atom h1")).to_contain_text("Stripe")
    for key in ("Enter", "e", "End"):
        page.keyboard.press(key)
    page.keyboard.type(" Checkout")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".timeline ins").first).to_have_text(" Checkout")
    assert project.show(atom)["content"] == "Customers pay through Stripe Checkout"

    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Restore")).to_be_visible()
    assert project.show(atom)["status"] == "archived"
    page.keyboard.press("u")
    expect(page.locator(".timeline")).to_contain_text("Restored")
    assert project.show(atom)["status"] == "active"


def test_edit_warns_of_a_change_meanwhile_and_keeps_what_was_typed(project, page):
    atom = project.store("Deploys happen on Tuesdays.", title="Deploys")
    with serving(project, "edit", atom[:8], "--no-open") as viewer:
        page.goto(viewer.url)
        page.get_by_label("Content").fill("The key is " + "AKIA" + "Q7RZ3MXW5TBN2KLP")
        click(page, "Save")
        expect(page.locator("#editor")).to_contain_text("holds a secret")

        page.get_by_label("Content").fill("Deploys happen on Fridays.")
        project.call("knowledge.update", id=atom, content="Deploys happen daily.", tags=["ops"])
        click(page, "Save")
        expect(page.locator("#editor")).to_contain_text("Its content is now: Deploys happen daily.")
        assert project.show(atom)["content"] == "Deploys happen daily."
        click(page, "Save mine anyway")
        expect(page.locator("#editor")).to_be_hidden()
    assert (project.show(atom)["content"], project.show(atom)["tags"]) == (
        "Deploys happen on Fridays.",
        ["ops"],
    )


def test_stored_text_stays_text(project, viewer, page):
    markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
    old = project.store(markup, title=markup)
    content = f"**Bold** {markup} ![i](https://example.test/i.png)\n\n| a |\n|--:|\n| 1 |"
    atom = project.store(content, title=markup, tags=[markup], reasoning=markup, supersedes=old)
    for view, shown in (("browse", "#atom h1"), ("map", ".node.centre strong")):
        page.goto(f"{viewer.url}#/{view}/{atom}")
        expect(page.locator(shown)).to_have_text(markup)
        expect(page.locator("main img, main script")).to_have_count(0)
    expect(page.locator(".prose strong, .prose td")).to_have_text(["Bold", "1"])


def test_stale_evidence_the_chain_and_the_map(project, viewer, page):
    (project.path / "auth.py").write_text("TTL = 15\n")
    Agent(project).read("auth.py")
    atom = None
    for minutes in (60, 30, 15):
        atom = project.store(f"Tokens last {minutes} minutes.", supersedes=atom, affectedPaths=["auth.py"])
    project.call("knowledge.update", id=atom, reasoning="Leaks")
    project.store("Passwords are hashed with argon2.", affectedPaths=["auth.py"])
    project.store("An expired token is renewed a few minutes before it would lapse.")
    project.store("The logo is blue.")
    (project.path / "auth.py").write_text("TTL = 5\n")

    page.goto(viewer.url)
    page.get_by_role("radio", name="Stale").check()
    expect(page.get_by_role("option")).to_have_count(2)
    page.get_by_role("option", name="Tokens last").click()
    expect(page.locator(".replacement del")).to_have_text(["30", "60"])
    expect(page.locator("#atom .lines")).to_contain_text("Changed since")
    click(page, "It still holds")
    expect(page.locator("#atom .lines")).to_contain_text("Unchanged")
    expect(page.get_by_role("option")).to_have_count(1)

    page.keyboard.press("3")
    for kind, count in (("replaced", 2), ("shared", 2), ("similar", 1)):
        expect(page.locator(f"path.{kind}")).to_have_count(count)
    page.locator(".node", has_text="argon2").click()
    expect(page.locator(".centre")).to_contain_text("argon2")


def test_each_verdict_on_a_dispute_can_be_undone(project, viewer, page):
    stated = project.store("Refunds are allowed for 30 days.", provenance="user_stated")
    guessed = project.store("Refunds are allowed for 14 days.", provenance="inferred")
    page.goto(viewer.url)
    page.get_by_role("radio", name="Disputed").check()
    expect(page.get_by_role("option")).to_contain_text(["Contested", "Contested"])
    page.keyboard.press("2")
    for verdict, status in (("Keep both", "active"), ("Keep this one", "superseded")):
        expect(page.locator(".sides del, .sides ins")).to_have_text(["30", "14"])
        click(page, verdict)
        expect(page.get_by_text("No open disputes")).to_be_visible()
        assert [project.show(each)["status"] for each in (stated, guessed)] == ["active", status]
        click(page, "Undo")
        expect(page.locator("#to-review")).to_have_text("1")
        assert [pair["kind"] for pair in project.call("disputes.conflicts")["disputes"]] == ["contested"]

    retired = project.store("The staging database runs on port 5433.")
    project.store("The staging database runs on port 6432.")
    click(page, "Undo retirement")
    expect(page.locator("#toast")).to_contain_text("Restored")
    assert project.show(retired)["status"] == "active"


def test_live_follows_a_session_and_a_verdict_on_a_finding(machine, page):
    project = machine.project()
    project.call("project.set_setting", key="impact.gate", value="shadow")
    project.store("Never log request bodies.", category="constraint")
    (project.path / "lib.py").write_text("def price(item):\n    return 1\n")
    with serving(project) as viewer:
        page.goto(f"{viewer.url}#/live")
        expect(page.get_by_text("No sessions yet")).to_be_visible()
        agent = Agent(project)
        project.hook("claude", "SessionStart", {**agent.identity, "source": "startup"})
        [session] = project.call("sessions.fleet")
        expect(page.locator("summary")).to_contain_text(f"{session['characters']} characters")
        page.locator("summary").click()
        expect(page.get_by_role("link", name="Never log request bodies.")).to_be_visible()
        expect(page.locator(".tiles")).to_contain_text(re.compile(r"Hook latency[\d.]+ ms"))

        agent.read("lib.py")
        (project.path / "lib.py").write_text("def price(item, tax):\n    return 1\n")
        agent.edit("lib.py", "return 1", "return 2")
        page.keyboard.press("2")
        expect(page.locator("#review ins")).to_have_text("def price(item, tax)")
        click(page, "Repaired")
        expect(page.get_by_text("No open findings")).to_be_visible()
        page.keyboard.press("4")
        expect(page.locator(".tiles")).to_contain_text("100.0%")
    expect(page.locator("#offline")).to_contain_text("The viewer has stopped")


def test_outside_a_project_it_shows_global_memory(machine, page):
    folder = machine.folder()
    with serving(folder) as viewer:
        for view, text in (("review", "No open findings"), ("map", "Nothing to map"), ("live", "Only in a")):
            page.goto(f"{viewer.url}#/{view}")
            expect(page.get_by_text(text)).to_be_visible()
        machine.stop()  # the next request starts another
        click(page, "New atom")
        page.get_by_label("Content").fill("I prefer tabs.")
        click(page, "Save")
        expect(page.locator(".row")).to_contain_text("I prefer tabs.")
    assert folder.query("tabs")[0]["namespace"] == "global"


def test_a_long_list_holds_only_the_rows_in_sight(project, viewer, page):
    for batch in range(6):
        atoms = [{"content": os.urandom(4).hex(), "title": f"Note {batch * 50 + at}"} for at in range(50)]
        project.call("knowledge.store", atoms=atoms)
    page.goto(viewer.url)
    expect(page.locator("#total")).to_have_text("300 atoms")
    page.keyboard.press("End")
    expect(page.locator("#atom h1")).to_have_text("Note 0")
    expect(page.get_by_role("option", selected=True)).to_be_in_viewport()
    assert page.get_by_role("option").count() < 50


def test_a_phone_in_the_dark_and_a_link_that_has_gone(project, viewer, page):
    project.store("The logo is blue. " + "x" * 300)
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(viewer.url)
    page.get_by_role("option").click()
    expect(page.locator("#list")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("#atom")).to_have_css("background-color", "rgb(22, 23, 28)")
    page.keyboard.press("t")
    expect(page.locator("#atom")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.go_back()
    expect(page.locator("#list")).to_be_visible()
    page.goto(f"{viewer.url}#/browse/0123456789abcdef")
    expect(page.locator("#atom")).to_contain_text("no atom has the id")
