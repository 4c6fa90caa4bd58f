"""Which certain findings a write would rest on."""

from collections import Counter
from collections.abc import Iterator

from knowld.code.calls import Edit
from knowld.sessions.impact.findings import Finding, Findings
from knowld.sessions.impact.read_set import ReadSet


def obstacles(read_set: ReadSet, findings: Findings, target: str, text: str) -> Iterator[Finding]:
    """Each comes with only the changes that matter to this write. Only those files are looked at."""
    edit = Edit(read_set.reader.worktree, target, text)
    defining = [path for path in read_set.defining(edit.called) if path != target] if edit.called else []
    read_set.check([target, *defining])
    for path in (target, *defining):
        finding = findings.current(read_set.reader.key, path) if read_set.is_stale(path) else None
        if not finding or finding.tier != "certain" or finding.resolution:
            continue
        if path != target:
            known = Counter(
                name for other in defining for name in (read_set.files[other].names or set()) & edit.called
            )
            finding.changes = [
                change
                for change in finding.signature_changes
                if edit.calls(path, change.symbol, ambiguous=known[change.symbol.rpartition(".")[2]] > 1)
            ]
        if path == target or finding.changes:
            yield finding
