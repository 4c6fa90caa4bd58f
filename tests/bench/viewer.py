"""The viewer, from a key press in Chromium to the page that shows its result, and its server alone."""

import random

from tests.bench import corpus
from tests.bench.kit import Times, resident_mb, show, show_times, timed
from tests.viewing import CHROMIUM, chromium, serving

ROUNDS = 30
# Milliseconds from an action until the list has changed.
_UNTIL_REDRAWN = """value => new Promise((resolve) => {
    const start = performance.now(), list = document.querySelector("#list");
    new MutationObserver(() => resolve(performance.now() - start)).observe(list, { childList: true });
    ACTION;
})"""
_TYPE = 'search.value = value; search.dispatchEvent(new Event("input"))'
_SCROLL = "list.scrollTop = value * list.scrollHeight"


def run(bench):
    for size in bench.sizes:
        project = bench.project(size)
        with serving(project) as viewer:
            measure(viewer, size)


def measure(viewer, size):
    numbers = random.Random(0).sample(range(size), min(ROUNDS, size))
    questions = [corpus.question(number) for number in numbers]
    atoms = [row["id"] for row in viewer.call("browse.page", limit=ROUNDS)["rows"]]
    floor = timed(lambda _: viewer.call("browse.revision"), numbers)
    for label, operation, calls in (
        ("any page", "page", [{"offset": number} for number in numbers]),
        ("search", "page", [{"query": question} for question in questions]),
        ("never read", "page", [{"lens": "unread", "offset": number} for number in numbers]),
        ("search, never read", "page", [{"lens": "unread", "query": each} for each in questions]),
        ("stale", "page", [{"lens": "stale"}] * ROUNDS),
        ("counts", "overview", [{}] * ROUNDS),
        ("an atom", "atom", [{"id": atom} for atom in atoms]),
        ("its map", "neighbours", [{"id": atom} for atom in atoms]),
    ):
        times = timed(lambda arguments, name=operation: viewer.call(f"browse.{name}", **arguments), calls)
        show_times(f"{size:,} atoms, HTTP: {label}", times, floor=floor)
    show("the viewer's process, MB", resident_mb(viewer.process.pid))
    if not CHROMIUM:
        print("(skipped the browser: run .ci/install-browser)")
        return
    with chromium() as browser:
        page = browser.new_page()
        page.goto(viewer.url)
        page.wait_for_selector(".row")
        for label, action, values in (
            ("jump anywhere in the list", _SCROLL, [0.2 + at % 2 * 0.4 + at / 100 for at in range(ROUNDS)]),
            ("type a search", _TYPE, questions),
        ):
            times = Times(page.evaluate(_UNTIL_REDRAWN.replace("ACTION", action), each) for each in values)
            show_times(f"{size:,} atoms, Chromium: {label}", times, floor=floor)
