"""Which certain findings a write would rest on."""

from collections.abc import Iterator
from itertools import chain

from knowld.code.calls import Edit
from knowld.sessions.impact.findings import Finding, Findings
from knowld.sessions.impact.read_set import ReadSet

_COMMON = 100  # a name that more files define says nothing of which is meant, so they are left to the sweep


def obstacles(read_set: ReadSet, findings: Findings, target: str, text: str) -> Iterator[Finding]:
    """Each comes with only the changes that matter to this write. Only those files are looked at."""
    edit = Edit(read_set.reader.worktree, target, text)
    defining, unindexed = read_set.defining(edit.called) if edit.called else ({}, [])
    rare = [path for paths in defining.values() if len(paths) <= _COMMON for path in paths]
    read_set.check([target, *rare, *unindexed])
    for path in sorted(read_set.stale.keys() & chain([target], unindexed, *defining.values())):
        finding = findings.current(read_set.reader.key, path)
        if not finding or finding.tier != "certain" or finding.resolution:
            continue
        if path != target:
            finding.changes = [
                change
                for change in finding.signature_changes
                if edit.calls(
                    path, change.symbol, ambiguous=len(defining.get(change.symbol.split(".")[-1], ())) > 1
                )
            ]
        if path == target or finding.changes:
            yield finding
