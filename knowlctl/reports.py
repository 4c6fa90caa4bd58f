"""The three reports at the end of `status`."""

from typing import Any

from knowlctl.output import fields, one_line, say


def show_reports(status: dict[str, Any]) -> None:
    for key, show in (("gate", _gate), ("recallGap", _recall_gap), ("unrestated", _unrestated)):
        if key in status:
            say()
            show(status[key])


def _gate(gate: dict[str, Any]) -> None:
    say(f"Write gate ({gate['mode']})")
    wrong, measured = gate["falsePositives"], gate["precision"] is not None
    precision = measured and f"{gate['precision']:.1%} ({wrong} false positive{'s' * (wrong != 1)})"
    precise, enough = f"{gate['barPrecision']:.0%}", gate["barAdjudicated"]
    verdict = "cleared" if gate["preciseEnough"] and gate["enoughAdjudicated"] else "not cleared"
    met = {True: "met", False: "not met"}
    fields(
        [
            ("Refusals withheld", gate["withheld"]),
            ("Adjudicated", f"{gate['adjudicated']} of {gate['withheld']}"),
            ("Precision", precision or "not yet measured"),
            ("Bar to enforce", f"≥{precise} over ≥{enough} adjudicated: {verdict}"),
            (f"≥{precise} precise", met[gate["preciseEnough"]] if measured else "not yet measured"),
            (f"≥{enough} adjudicated", met[gate["enoughAdjudicated"]]),
        ]
    )


def _recall_gap(gaps: dict[str, dict[str, int]]) -> None:
    say("Recall gap (a lower bound)")
    fields((name.capitalize(), _gap(**gap)) for name, gap in gaps.items())


def _gap(touches: int, held: int, retrieved: int, missed: int) -> str:
    share = f" ({missed / held:.1%} of held)" if held else ""
    return f"{touches} file touches, {held} held, {retrieved} retrieved, {missed} missed{share}"


def _unrestated(report: dict[str, Any]) -> None:
    say(f"Un-restated claims (those that cite no code; the store is {report['storeDays']:g} days old)")
    rows = [
        (category, f"{ages['count']}, last restated a median of {ages['medianDays']:g} days ago")
        for category, ages in report["categories"].items()
    ]
    rows += [
        (
            atom["id"],
            f"{atom['days']:g} days, {atom['ratio']:g} times the median: {one_line(atom['title'])}",
        )
        for atom in report["oldest"]
    ]
    fields(rows)
