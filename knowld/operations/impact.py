"""Findings, and the reports on how well memory keeps up with the code."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from knowld.atoms import Label, Request
from knowld.errors import KnowlError, Refused
from knowld.operations import Nothing, evidence, operation
from knowld.recall.scope import Scope
from knowld.sessions.impact import recall_gap, tracker
from knowld.sessions.impact.compare import Tier
from knowld.sessions.impact.findings import Finding, GatePrecision, Resolution
from knowld.truth import unrestated

_TOOL_FINDINGS = 20
_TOOL_CHANGES = 5


class FindingsRequest(Request):
    tier: Tier | None = None  # certain and likely, if left out
    closed: bool = False  # include those that are resolved
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100


@operation
def findings(scope: Scope, request: FindingsRequest) -> list[Finding]:
    project, readers = scope.require_project(), tracker.of(scope.library).readers
    for read_set in readers.live(project) if scope.config["impact.enabled"] else []:
        with read_set.lock:
            read_set.sweep(everything=True)
    tiers: tuple[Tier, ...] = (request.tier,) if request.tier else ("certain", "likely")
    return readers.findings.newest(str(project.root), tiers, closed=request.closed, limit=request.limit)


class ResolveRequest(Request):
    id: Label
    resolution: Resolution


@operation
def resolve(scope: Scope, request: ResolveRequest) -> Finding:
    root = str(scope.require_project().root)
    return tracker.of(scope.library).readers.findings.resolve(
        root, request.id.strip().lower(), request.resolution
    )


@operation
def precision(scope: Scope, request: Nothing) -> GatePrecision:
    return tracker.of(scope.library).readers.findings.precision(str(scope.require_project().root))


def reports(scope: Scope) -> dict[str, Any]:
    """For `status`."""
    layer = scope.layer("project")
    found: dict[str, Any] = {"unrestated": unrestated.report(layer.store)} if layer else {}
    try:
        mode = scope.config["impact.gate"] if scope.config["impact.enabled"] else "off"
        found["gate"] = {"mode": mode, **msgspec.to_builtins(precision(scope, Nothing()))}
        found["recallGap"] = recall_gap.report(scope)
    except KnowlError as error:
        scope.notices.append(f"Skipped the gate and the recall gap: {error}")
    return found


class ToolRequest(Request):
    tier: Tier | None = None
    resolve: ResolveRequest | None = None
    reviewed: Annotated[Label, Meta(description="Atom id: it still holds; clears pathsChanged")] | None = None
    since: Annotated[Label, Meta(description="Git ref: list atoms the diff may invalidate")] | None = None


@operation
def tool(scope: Scope, request: ToolRequest) -> Any:
    """`knowl_impact`: several operations behind one listed tool."""
    if sum(value is not None for value in msgspec.structs.astuple(request)) > 1:
        raise Refused("give only one of tier, resolve, reviewed and since")
    if request.resolve:
        return resolve(scope, request.resolve)
    if request.reviewed is not None:
        return evidence.reviewed(scope, evidence.AtomRequest(request.reviewed))
    if request.since is not None:
        return evidence.pull_request(scope, evidence.DriftRequest(request.since, dry_run=True))
    found = findings(scope, FindingsRequest(request.tier, limit=_TOOL_FINDINGS + 1))
    if len(found) > _TOOL_FINDINGS:
        scope.notices.append(f"These are the newest {_TOOL_FINDINGS}; `knowlctl impact` lists more.")
    return [
        msgspec.structs.replace(each, changes=each.changes[:_TOOL_CHANGES]) for each in found[:_TOOL_FINDINGS]
    ]
