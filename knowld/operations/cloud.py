"""Team memory. None of these reaches the remote: knowlctl fetches and pushes between them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from knowld.atoms import Atom, Category, Label, Labels, Reply, Request, Status, shorten
from knowld.errors import NotFound, Refused
from knowld.operations import operation
from knowld.recall.scope import Scope
from knowld.sessions import roster
from knowld.store import disputes, ledger
from knowld.store.atoms import refuse_secret
from knowld.team import connection, outgoing
from knowld.team.incoming import Pull, Pulled
from knowld.team.mirror import Identity
from knowld.truth import write
from knowld.truth.drafts import require_text

_ROWS_FOR_AN_AGENT = 20


class Which(Request, kw_only=True):
    use_global: bool = field(default=False, name="global")


class Queued(Reply):
    id: str
    change: Literal["new", "changed"]
    category: Category
    status: Status
    title: str
    digest: str = ""

    @staticmethod
    def of(atom: Atom, is_new: bool, digest: str = "") -> "Queued":
        change: Any = "new" if is_new else "changed"
        return Queued(atom.id, change, atom.category, atom.status, shorten(atom.title, 200), digest)


class StatusRequest(Which):
    limit: Annotated[int, Meta(ge=0)] | None = None
    digests: bool = False


@operation
def status(scope: Scope, request: StatusRequest) -> dict[str, Any]:
    team = connection.find(scope, request.use_global)
    if team is None:
        return {"connected": False}
    queue = outgoing.queue(team)
    return {
        "connected": True,
        "remote": team.shown_url,
        "ref": team.ref,
        "autoStage": scope.config_of(team.layer.namespace)["cloud.autoStage"],
        "shared": ledger.count_published(team.store),
        "staged": len(queue.ready),
        "queue": [
            Queued.of(atom, not entry.published, digest.hex() if request.digests else "")
            for entry, atom, digest in list(queue.ready.values())[: request.limit]
        ],
        "held": dict(list(queue.held.items())[: request.limit]),
        "gone": queue.gone[: request.limit],
    }


class StageRequest(Which):
    ids: Labels = []
    category: Category | None = None
    everything: bool = False


@operation
def stage(scope: Scope, request: StageRequest) -> dict[str, list[str]]:
    team = connection.require(scope, request.use_global)
    store = team.store
    if bool(request.ids) == bool(request.category or request.everything):
        raise Refused("say what to stage: either ids, or --category or --all")
    atoms = [write.current(team.layer, outgoing.resolve(team, one)) for one in request.ids]
    for atom in atoms:
        if atom.local or ledger.entry(store, atom.id).retracted:
            raise Refused(f"{atom.id} is marked never to be shared; store a new atom if the team needs it")
    if not request.ids:
        published = set(ledger.published_ids(store))
        wanted = (atom for atom in store.all() if request.category in (None, atom.category))
        atoms = [atom for atom in wanted if atom.status == "active" or atom.id in published]
    return {"staged": outgoing.stage(team, atoms)}


class UnstageRequest(Which):
    ids: list[Label] = []
    everything: bool = False
    forever: bool = False


@operation
def unstage(scope: Scope, request: UnstageRequest) -> dict[str, Any]:
    team = connection.require(scope, request.use_global)
    store = team.store
    if bool(request.ids) == request.everything:
        raise Refused("say what to unstage: either ids or --all")
    with store.transaction():
        ids = [outgoing.resolve(team, one) for one in request.ids]
        ids = list(dict.fromkeys(ids or [entry.id for entry, _ in ledger.staged(store)]))
        ledger.unstage(store, ids)
        for atom in filter(None, map(store.get, ids if request.forever else ())):
            store.revise(atom, "unshare", actor=scope.session, local=True)
            if ledger.entry(store, atom.id).published:
                remedy = team.command(f"retract {atom.id}")
                scope.notices.append(f"The team keeps the version of {atom.id} that it has, until {remedy}.")
    return {"unstaged": ids, "forever": request.forever}


class AgentRequest(Which):
    action: Literal["status", "stage", "unstage"] = "status"
    ids: Labels = []
    forever: bool = False


@operation
def for_agent(scope: Scope, request: AgentRequest) -> dict[str, Any]:
    use_global = request.use_global or scope.project is None
    if request.action == "status":
        return status(scope, StatusRequest(_ROWS_FOR_AN_AGENT, use_global=use_global))
    if not request.ids:
        raise Refused(f"ids is missing; name the atoms to {request.action}")
    if request.action == "stage":
        return stage(scope, StageRequest(request.ids, use_global=use_global))
    return unstage(scope, UnstageRequest(request.ids, forever=request.forever, use_global=use_global))


@operation
def target(scope: Scope, request: Which) -> dict[str, str]:
    """What knowlctl needs to run git. The URL has its credentials, so this is never shown."""
    team = connection.find(scope, request.use_global)
    found = {"folder": str(scope.home if request.use_global else scope.require_project().root)}
    return found | ({"url": team.url, "ref": team.ref, "mirror": str(team.mirror.path)} if team else {})


class ConnectRequest(Which):
    url: Annotated[str, Meta(max_length=8_000)]


@operation
def connect(scope: Scope, request: ConnectRequest) -> dict[str, Any]:
    connection.connect(scope, request.use_global, request.url)
    return status(scope, StatusRequest(0, use_global=request.use_global))


@operation
def disconnect(scope: Scope, request: Which) -> dict[str, Any]:
    team = connection.require(scope, request.use_global)
    unsent = len(outgoing.queue(team).ready)
    connection.disconnect(scope, team)
    return {"connected": False, "remote": team.shown_url, "unstaged": unsent}


@operation
def merge(scope: Scope, request: Which) -> Pulled:
    return _run(scope, Pull(connection.require(scope, request.use_global)))


def _run(scope: Scope, pull: Pull) -> Pulled:
    try:
        return pull.run(scope.progress)
    finally:
        scope.library.work_waiting.set()


class Prepared(Reply, omit_defaults=False):
    pulled: Pulled
    parent: str  # what the remote's ref must still be
    commit: str  # empty when there is nothing to send
    ids: list[str]
    approved: outgoing.Approved = {}  # for another attempt
    refusal: str = ""


def _refuse_agents(scope: Scope) -> None:
    """Hosts put the session's id into the environment of their agent's shell."""
    if scope.session and (session := roster.of(scope.home).find(scope.session)) and not session.ended:
        raise Refused(
            "only a person may change the team's remote, and this is an agent's shell; "
            "nothing was sent, so ask the user to run this in their own terminal"
        )


class PushRequest(Which):
    approved: outgoing.Approved
    shown: bool
    by: Identity


@operation
def prepare_push(scope: Scope, request: PushRequest) -> Prepared:
    _refuse_agents(scope)
    team = connection.require(scope, request.use_global)
    if request.shown:
        outgoing.refuse_additions(team, request.approved)
    pull = Pull(team, request.approved)
    pulled = _run(scope, pull)
    try:
        commit, ids = outgoing.commit(team, pull.tip, request.approved, request.by)
    except Refused as error:  # what was merged must be reported all the same
        return Prepared(pulled, pull.tip, "", [], refusal=str(error))
    return Prepared(pulled, pull.tip, commit, ids, request.approved)


class RetractRequest(Which):
    id: Label
    reason: Label
    by: Identity


@operation
def prepare_retraction(scope: Scope, request: RetractRequest) -> Prepared:
    _refuse_agents(scope)
    team = connection.require(scope, request.use_global)
    refuse_secret("reason", reason := require_text("reason", request.reason))
    pull = Pull(team)
    pulled = _run(scope, pull)
    try:
        atom_id = outgoing.resolve(team, request.id)
        commit = outgoing.retraction(team, atom_id, reason, request.by)
    except (Refused, NotFound) as error:
        return Prepared(pulled, pull.tip, "", [], refusal=str(error))
    if rivals := [dispute.other(atom_id) for dispute in disputes.involving(team.store, [atom_id])]:
        scope.notices.append(f"Its rivals may repeat its text, and are not retracted: {', '.join(rivals)}.")
    return Prepared(pulled, pull.tip, commit, [atom_id])
