"""What a write does to the atoms near it: retires them, disputes them or only mentions them."""

from typing import NamedTuple

from knowld.atoms import Atom
from knowld.errors import Refused
from knowld.recall.rivals import may_override
from knowld.store import disputes
from knowld.store.atoms import Store
from knowld.truth.contrast import CORRECTION, RIVAL, UNRELATED, Verdict
from knowld.truth.judge import judge
from knowld.truth.neighbours import Neighbour

_WORTH_MENTIONING = 0.4
_MAX_MENTIONS = 4  # beside those in dispute


class Effects(NamedTuple):
    retired: list[Atom]
    related: list[Atom]  # those in dispute first
    contested: list[Atom]


def weigh(store: Store, atom: Atom, near: list[Neighbour], *, actor: str, may_retire: bool) -> Effects:
    """Judge a stored atom against its neighbours, and record what follows."""
    effects = Effects([], [], [])
    for old, verdict in judge_near(store, atom, near):
        if verdict < RIVAL or (verdict := _heed_settled(store, old, atom, verdict)) < RIVAL:
            continue
        if not may_override(atom, old):
            disputes.record(store, old.id, atom.id, "contested")
            effects.contested.append(old)
            effects.related.append(old)
        elif verdict == CORRECTION and may_retire and not _is_protected(old, atom):
            effects.retired.append(_retire(store, old, atom, "correction", actor))
        else:
            disputes.record(store, old.id, atom.id, "rival")
            effects.related.append(old)
    handled = {old.id for old in effects.retired + effects.related}
    # One decision often replaces another with few words in common.
    bar = 0 if atom.category == "decision" else _WORTH_MENTIONING
    close = [n.atom for n in near if n.closeness >= bar and n.atom.id not in handled]
    effects.related.extend(close[:_MAX_MENTIONS])
    return effects


def _worth_judging(neighbour: Neighbour, atom: Atom, place: int) -> bool:
    """Reading takes a while. Two long texts, or one far down the list, disagree only if much alike."""
    is_short = min(len(neighbour.atom.content), len(atom.content)) < 300
    return neighbour.closeness >= 0.6 or (is_short and place < 3)


def judge_near(store: Store, atom: Atom, near: list[Neighbour]) -> list[tuple[Atom, Verdict]]:
    """How an atom stands to its neighbours and to the other holders of its key."""
    verdicts = {
        n.atom.id: (n.atom, judge(n.atom, atom)) for at, n in enumerate(near) if _worth_judging(n, atom, at)
    }
    for holder in disputes.key_holders(store, atom) if atom.conflict_key else ():
        if holder.content != atom.content:
            verdicts[holder.id] = (holder, max(judge(holder, atom), RIVAL))
    return list(verdicts.values())


def _heed_settled(store: Store, old: Atom, new: Atom, verdict: Verdict) -> Verdict:
    """Of two claims that were said to both hold, neither is retired unasked or disputed by a repeat."""
    for dispute in disputes.involving(store, [old.id]):
        if dispute.settled and (partner := store.get(dispute.other(old.id))):
            if partner.id == new.id or judge(partner, new) < RIVAL:
                return UNRELATED
            verdict = RIVAL
    return verdict


def _is_protected(old: Atom, new: Atom) -> bool:
    """It holds a key that the write does not claim, or others read it and would not see its successor."""
    keyed_apart = old.conflict_key != new.conflict_key and (old.conflict_exclusive or new.conflict_key)
    return bool(old.conflict_key and keyed_apart) or (new.local and not old.local)


def _retire(store: Store, old: Atom, new: Atom, kind: disputes.Kind, actor: str) -> Atom:
    disputes.record(store, old.id, new.id, kind)
    return store.revise(old, "supersede", actor=actor, status="superseded", superseded_by_id=new.id)


def require_free_key(store: Store, atom: Atom, replacing: str | None = None) -> None:
    for holder in disputes.key_holders(store, atom) if atom.conflict_key else ():
        if holder.id != replacing and (holder.conflict_exclusive or atom.conflict_exclusive):
            raise Refused(
                f"conflictKey {atom.conflict_key} is exclusive and {holder.id} holds it; "
                f"supersede or archive that atom"
            )


def repair_ties(store: Store) -> list[Atom]:
    """An import or a pull may give an exclusive key a second holder. Retire all but the newest."""
    retired: list[Atom] = []
    with store:
        for atom in disputes.exclusive_with_company(store):
            if atom.id in {old.id for old in retired} or not (others := disputes.key_holders(store, atom)):
                continue
            holders = [atom, *others]
            ids = {one.id for one in holders}
            if any(
                d.is_open and d.kind == "contested" and {*d[:2]} <= ids
                for d in disputes.involving(store, ids)
            ):
                continue  # a teammate's against a private one, which is for a person to settle
            entitled = [one for one in holders if all(may_override(one, other) for other in holders)]
            kept = max(entitled, key=lambda one: (one.valid_from, one.created_at, one.id))
            with store.transaction():
                retired += [_retire(store, old, kept, "exclusive", "") for old in holders if old is not kept]
    return retired


def keep_both(store: Store, one: Atom, other: Atom) -> None:
    """Say that two atoms hold side by side, so that neither is marked or retired for the other."""
    if one.id == other.id:
        raise Refused(f"{one.id} was named twice; name the two atoms that both hold")
    for atom in (one, other):
        if atom.status != "active":
            raise Refused(f"{atom.id} is {atom.status}; `knowlctl restore {atom.id}` brings it back first")
    older, newer = sorted((one, other), key=lambda atom: atom.valid_from)
    disputes.record(store, older.id, newer.id, "rival", settled=True)


def on_restore(store: Store, retired: Atom) -> None:
    """Bringing back what was retired automatically says that the retirement was wrong."""
    require_free_key(store, retired)
    dispute = disputes.between(store, retired.id, retired.superseded_by_id or "")
    if dispute and dispute.kind == "correction":
        disputes.record(store, dispute.older_id, dispute.newer_id, dispute.kind, settled=True)
