"""Does a new atom correct an older one? Only if nothing else that the older one says would be lost."""

from functools import lru_cache

from knowld.atoms import Atom
from knowld.truth import resizing, signs
from knowld.truth.claims import MAX_CLAUSE, Clause, own_title, read, sentences
from knowld.truth.compare import compare
from knowld.truth.contrast import COMPATIBLE, CORRECTION, RELATED, RIVAL, UNRELATED, Verdict
from knowld.truth.lexicon import VERBS, Word, keys
from knowld.truth.words import AGES, LIGHT_VERBS
from knowld.words import terms

MAX_CLAUSES = 6  # of each text, after the sentences that both have are set aside


def judge(old: Atom, new: Atom) -> Verdict:
    old_title, new_title = own_title(old), own_title(new)
    verdict = _judge_texts(old.content, new.content)
    if old_title or new_title:
        verdict = _with_titles(verdict, old, new, read(old_title), read(new_title))
        verdict = signs.by_titles(verdict, old, new)
    resized = resizing.weigh(verdict, old, new)
    if resized != verdict and not _qualified_apart(*_openings(old, new)):
        verdict = resized
    if verdict < RIVAL and signs.ends_it(old, new):
        verdict = RIVAL
    if verdict < RIVAL:
        return verdict
    if (old.category == "goal") != (new.category == "goal"):
        return RELATED  # where things stand and where they should get to
    if old.conflict_scope and new.conflict_scope and old.conflict_scope != new.conflict_scope:
        return COMPATIBLE
    labels = ((old.affected_paths, new.affected_paths), (old.tags, new.tags))
    elsewhere = any(before and after and not {*before} & {*after} for before, after in labels)
    if (elsewhere and not _announces(new.content)) or len(old.steps) > len(new.steps):
        return RIVAL
    return RIVAL if old.category == "skill" and old.title != new.title else verdict


def read_ahead(new: Atom) -> None:
    """Do the part of judging that needs no other atom, while the model finds those. It is cached."""
    _announces(new.content)
    read(own_title(new))


def disagree(old: Atom, new: Atom) -> bool | None:
    """For rivals that a question brings together. None when the texts alone don't say."""
    verdict = judge(old, new)
    return verdict >= RIVAL if verdict >= COMPATIBLE else None


def _judge_texts(old: str, new: str) -> Verdict:
    before, after = _sentences(old), _sentences(new)
    dropped, added = [s for s in before if s not in after], [s for s in after if s not in before]
    if not dropped or not added:
        return RELATED
    news = [read(s[:MAX_CLAUSE]) for s in added[:MAX_CLAUSES]]
    given_up = frozenset[str]().union(*(clause.given_up for clause in news))
    if len(dropped) + len(added) > 3 and not given_up and not _any_alike(dropped, added):
        return UNRELATED  # most neighbours of a long text, and reading them all would double a write's time
    olds = [read(s[:MAX_CLAUSE]) for s in dropped[:MAX_CLAUSES]]
    table = [[compare(a, b, given_up) for b in news] for a in olds]
    best = max(map(max, table))
    if best < RIVAL:
        return best
    if best == RIVAL and table[0][0] < RIVAL and len(dropped) + len(added) > 3:
        return RELATED  # two long texts have some pair of sentences that looks alike
    if _qualified_apart(olds, news):
        return COMPATIBLE
    # Whatever else the old text says would be lost with it, and what opens the new one may narrow it.
    kept = all(
        CORRECTION in row or a.keys & given_up or any(a.keys <= b.keys for b in news)
        for a, row in zip(olds, table, strict=True)
    )
    first = min(row.index(best) for row in table if best in row)
    opens = all(not b.words or b.announces or any(b.keys == a.keys for a in olds) for b in news[:first])
    known = frozenset[str]().union(*(a.keys for a in olds))
    narrowed = any(w.key not in known and (w.qualifies or w.text == "only") for b in news for w in b.words)
    # Unless the text says that something changed, a further sentence may say what the first is about.
    narrowed = narrowed or (len(news) > len(olds) and not any(b.announces or b.negated for b in news))
    whole = len(dropped) <= MAX_CLAUSES and max(map(len, dropped + added)) <= MAX_CLAUSE
    return best if kept and opens and whole and not narrowed else RIVAL


def _any_alike(dropped: list[str], added: list[str]) -> bool:
    olds, news = ([_terms(s[:MAX_CLAUSE]) for s in side[:MAX_CLAUSES]] for side in (dropped, added))
    return any(3 * len(a & b) >= min(len(a), len(b)) for a in olds for b in news)


@lru_cache(maxsize=128)
def _terms(sentence: str) -> frozenset[str]:
    return frozenset(terms(sentence))


@lru_cache(maxsize=128)
def _sentences(text: str) -> dict[str, None]:
    return dict.fromkeys(sentences(text))


def _announces(text: str) -> bool:
    return any(read(s[:MAX_CLAUSE]).announces for s in list(_sentences(text))[:MAX_CLAUSES])


def _openings(*atoms: Atom) -> list[list[Clause]]:
    return [[read(atom.content[:MAX_CLAUSE])] for atom in atoms]


def _with_titles(verdict: Verdict, old: Atom, new: Atom, old_title: Clause, new_title: Clause) -> Verdict:
    """A title can hold the subject that the content leaves out. Alone, it never retires anything."""
    if verdict < RIVAL:
        if compare(old_title, new_title, new_title.given_up) != CORRECTION:
            return verdict
        return verdict if _qualified_apart(*_openings(old, new)) else RIVAL
    if _qualified_apart([old_title], [new_title]):
        return COMPATIBLE
    before, after = read(old.content[:MAX_CLAUSE]).keys, read(new.content[:MAX_CLAUSE]).keys
    said = f"{old.content} {new.content}".lower()
    old_only, new_only = (
        [
            w
            for w in title.words
            if w.key not in other.keys | before | after and w.text not in said and _may_name(w, title)
        ]
        for title, other in ((old_title, new_title), (new_title, old_title))
    )
    thin = len(before & after) < 2  # "The timeout is 5 s" leaves it to the title to say whose
    if old_only and new_only and not new_title.announces:
        named = all(any(w.kind == "name" for w in side) for side in (old_only, new_only))
        about_content = old_title.keys & before and new_title.keys & after
        parallel = len(old_title.words) == len(new_title.words) and len(old_only) == len(new_only) == 1
        parallel = parallel and (named or old_only[0] is not old_title.words[-1] or not old_only[0].follows)
        if parallel and _names_another(old_only[0], new_only[0]) and not _announces(new.content):
            return RELATED  # "Import limits" and "Export limits"
        if named or parallel or (len(before & after) < 3 and not about_content):
            return RIVAL
        # "Responses are cached for 5 minutes" holds of many things, and the titles say of which.
        generic = not any(w.kind == "name" for w in read(old.content[:MAX_CLAUSE]).subject)
        if generic and not _announces(new.content):
            return RIVAL
    if any(thin or w.qualifies for w in old_only + new_only) and not (thin and new_title.announces):
        return RIVAL
    return verdict


def _names_another(before: Word, after: Word) -> bool:
    """As against "Old limit" and "New limit", or "Longer timeout"."""
    return not (before.text in AGES or after.text in AGES or after.text.endswith(("er", "ed")))


def _may_name(word: Word, title: Clause) -> bool:
    """A verb names something only as part of a name: "Export worker", but not "Use Redis"."""
    in_name = word is not title.words[-1] and word.key not in keys(LIGHT_VERBS) and word.text[-1] != "s"
    return word.key not in VERBS or (in_name and not word.text.endswith("ed"))


def _qualified_apart(olds: list[Clause], news: list[Clause]) -> bool:
    before, after = (
        {(w.qualifies, w.key) for clause in side for w in clause.words if w.qualifies and not w.is_setting}
        for side in (olds, news)
    )
    return not {kind for kind, _ in before - after}.isdisjoint(kind for kind, _ in after - before)
