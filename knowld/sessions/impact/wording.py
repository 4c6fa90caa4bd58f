"""What the agent is told. Names and signatures come from files, so each is quoted and kept to one line."""

import json

from knowld.atoms import shorten
from knowld.sessions.impact.compare import SymbolChange
from knowld.sessions.impact.findings import Finding
from knowld.truth.staleness import listing

_ENTRIES = 3
_CHANGES = 3
_LENGTH = 160


def card(findings: list[Finding]) -> str:
    lead = f"knowl: code that you read has changed. Re-open {_files(findings)} before you rely on it."
    return "\n".join([lead, *_entries(findings)])


def refusal(findings: list[Finding]) -> str:
    lead = (
        f"knowl: this write rests on code that changed after you read it. Re-open {_files(findings)} first."
    )
    end = "If the write is right as it is, repeat it: it is refused only once."
    return "\n".join([lead, *_entries(findings), end])


def _files(findings: list[Finding]) -> str:
    return listing(list(dict.fromkeys(_plain(finding.path) for finding in findings)))


def _entries(findings: list[Finding]) -> list[str]:
    lines = []
    for finding in sorted(findings, key=lambda finding: not finding.signature_changes)[:_ENTRIES]:
        what = "was deleted or moved" if finding.deleted else "changed"
        lines.append(f"- {_plain(finding.path)} {what} ({finding.tier}, finding {finding.id})")
        lines += [f"  - {_change(change)}" for change in finding.changes[:_CHANGES]]
        if len(finding.changes) > _CHANGES:
            lines.append(f"  - and {len(finding.changes) - _CHANGES} more")
    return lines + ["knowl_impact lists the other files."] * (len(findings) > _ENTRIES)


def _change(change: SymbolChange) -> str:
    symbol, old, new = map(_plain, (change.symbol, change.old_signature, change.new_signature))
    if change.change == "signature" and old == new:  # in a part that signatures leave out
        return f"{symbol} has a new default value or parameter in `{new}` (line {change.line})"
    if change.change == "signature":
        return f"{symbol} was `{old}`, now `{new}` (line {change.line})"
    if change.change == "removed":
        return f"{symbol} was `{old}`, now gone"
    return f"{symbol} changed inside (line {change.line})" if change.line else f"{symbol} is gone"


def _plain(text: str) -> str:
    return shorten(text if text.isprintable() else json.dumps(text), _LENGTH).replace("`", "'")
