"""Two clauses give one subject different values. Can it have both?"""

import re

from knowld.truth import words
from knowld.truth.claims import Clause
from knowld.truth.contrast import COMPATIBLE, CORRECTION, RELATED, RIVAL, Contrast, Difference, Verdict
from knowld.truth.lexicon import VERBS, Word, is_scattered, keys

_MANY, _USE = keys(words.MANY_VERBS), keys(words.USE_VERBS)
_ASIDE = ("by", "in", "over")  # what follows is not what is used
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_STATING = (words.COPULAS - words.TOPIC_MARKS) | {"the", "we", "per", "every", "です"}
_TAKES_ONE = {
    (verb, preposition) for verbs, after in words.ONE_AFTER for verb in keys(verbs) for preposition in after
}


def weigh_values(pair: Contrast) -> Verdict:
    old, new, gone, come = pair.old, pair.new, pair.gone.values, pair.come.values
    a, b = gone[0], come[0]
    if _is_series(gone, come):
        return COMPATIBLE
    if a.key.startswith(f"{b.key}.") and not new.announces:  # Node 20 only says less than Node 20.11
        return RELATED
    several = old.is_one_of_several and new.is_one_of_several
    if not new.announces:
        if several:
            return COMPATIBLE
        if old.indefinite and new.indefinite and a.kind == "name":
            return RELATED
        if a.kind != "name" and _says_of_what(pair.gone, a) and _says_of_what(pair.come, b):
            return RELATED
        if _is_event(old, a):
            return COMPATIBLE
        measured_twice = a.kind != "name" and old.past and new.past
        if measured_twice or ("there" in old.tokens and a.preposition):
            return RELATED
    if a.kind != b.kind:
        if "name" not in (a.kind, b.kind) and (pair.gone.plain or pair.come.plain):  # 10 MB and 20 files
            return RELATED
        return RIVAL if pair.families or a.frame == b.frame != ("", "") else RELATED
    verdict = _weigh_names(pair, a, b) if a.kind == "name" else _weigh_amounts(pair, a, b)
    if several or (a.kind == "name" and {"a", "an"} & old.tokens & new.tokens and not new.announces):
        verdict = min(verdict, RIVAL)  # there may be a talk on Kafka, and a talk on Redis
    if a.kind != "name":
        other_scale = gone[-1].kind == come[-1].kind == "name"  # 09:30 CET and 03:30 EST
        if other_scale or not ((new.announces and not old.announces) or _is_chosen(old, a)):
            verdict = min(verdict, RIVAL)
    with_arguments = a.families and all(w.follows for w in gone[1:] + come[1:])
    scattered = is_scattered(gone) or is_scattered(come)
    if with_arguments or not scattered or (new.announces and len(gone) <= len(come)):
        return verdict
    # Several things changed at once. If the last says where, each place has a value of its own.
    placed = all(w.kind == "name" and w.preposition in ("in", "on", "at") for w in (gone[-1], come[-1]))
    return min(verdict, RELATED if placed and gone[-1].preposition != a.preposition else RIVAL)


def weigh_wording(pair: Contrast) -> Verdict:
    """The values are ordinary words, which seldom exclude each other."""
    old, new, a, b = pair.old, pair.new, pair.gone.predicate[0], pair.come.predicate[0]
    if a.frame != b.frame or (a.key in VERBS and not a.preposition):
        return RELATED
    if old.negated or a.verb in _MANY or _is_event(old, a):
        return COMPATIBLE
    if a.is_setting:
        if any(w.text.endswith(("ed", "ing", "ble")) for w in (a, b)):  # a quality, of which there are many
            return RELATED
        if a.kind != b.kind:
            return RIVAL if _names_setting(old) or new.announces else RELATED
        caseless = a.text == a.text.upper()  # so it may be a name
        return max(
            (RELATED, RIVAL, CORRECTION)[_names_setting(old) + new.announces], RIVAL if caseless else RELATED
        )
    same_head = a.verb in _USE and old.words[-1].key == new.words[-1].key  # offset or cursor pagination
    if new.announces and (same_head or a.frame in _TAKES_ONE) and "and" not in old.tokens:
        return CORRECTION
    alike = len(pair.shared) >= max(2, len(pair.gone.plain), len(pair.come.plain))
    return RIVAL if same_head or (alike and (a.preposition or new.announces)) else RELATED


def _weigh_amounts(pair: Contrast, a: Word, b: Word) -> Verdict:
    old, new, prepositions = pair.old, pair.new, {a.preposition, b.preposition}
    if len(prepositions) > 1 and (b.preposition == "by" or not prepositions & {"", "to", "of"}):
        return CORRECTION if a.kind == "period" else RIVAL
    if a.kind != "number":
        return RIVAL if old.negated and a.kind == "clock" else CORRECTION
    # Without a unit it may count something, or only name it: 4 workers, but port 80.
    is_version = any(w.key == a.follows and w.kind == "name" for w in old.words)
    names = a.follows in keys(words.ATTRIBUTES) and any(w.follows == a.key for w in old.words)
    if names and not a.verb:  # port 80 is open, in a language whose verbs are not known
        return RIVAL
    counts = not is_version and (
        a.preposition == "of" or any(w.follows == a.key and not w.kind for w in old.words)
    )
    if a.verb in _MANY and a.verb not in keys(words.NEED_VERBS) and "limit" not in old.keys:
        if not counts or a.verb in ("return", "respond"):
            return RIVAL if new.announces and any(w.zone == "condition" for w in old.words) else COMPATIBLE
    elif old.negated and not counts:
        return COMPATIBLE
    is_set = (
        a.is_setting
        or (a.follows in keys(words.ATTRIBUTES) and _binds(old, a))
        or (not a.follows and a.preposition in ("at", "to"))
    )
    is_pinned = is_version and a.verb in keys(words.VERSION_VERBS) and (a.verb != "be" or a.is_setting)
    is_date = _DATE.fullmatch(a.key) and a.verb in ("start", "end", "expir")
    return CORRECTION if counts or is_set or is_date or is_pinned or new.announces else RIVAL


def _binds(clause: Clause, number: Word) -> bool:
    """A server listens on one port, but a firewall blocks many."""
    if not number.follows.isascii() and not number.preposition:
        return True
    return number.verb in keys(words.BINDING_VERBS | words.ONE_VERBS) or bool(
        clause.tokens & words.BINDING_VERBS
    )


def _weigh_names(pair: Contrast, a: Word, b: Word) -> Verdict:
    old, new, families = pair.old, pair.new, pair.families
    verb = a.verb or next((w.key for w in old.words if w.key in VERBS and not w.kind), "")
    optional = old.tokens & {"can", "may"} and not new.given_up
    if optional or old.negated or {verb, b.verb} & _MANY or (verb in _USE and a.preposition in _ASIDE):
        return COMPATIBLE
    opposite_ends = a.preposition != b.preposition and "from" in (a.preposition, b.preposition)
    if opposite_ends or ("change", "") in (a.frame, b.frame):  # what was moved, and not where to
        return RELATED
    unlike = not families and all(any(w.families for w in side.values) for side in (pair.gone, pair.come))
    if a.is_setting and b.is_setting:
        embedded = "that" in old.tokens or {"は", "が"} <= old.tokens
        if embedded and not _names_setting(old):  # the catch is that Postgres locks the table
            return RELATED
        sure = families or (_names_setting(old) and (":" not in old.tokens or new.announces))  # or a list
        sure = sure and (families or {_sort_of(a), _sort_of(b)} != {"product", "identifier"})
        return CORRECTION if sure else RELATED if unlike else RIVAL
    loose = any(family.loose for family in families)
    if not (families or new.announces) and a.preposition in ("in", "on", "at") and _sort_of(a) != _sort_of(b):
        return RELATED if unlike else RIVAL  # one thing is stored in S3, in JSON and in Frankfurt
    takes_one = (verb, a.preposition) in _TAKES_ONE and (a.preposition == b.preposition or b.is_setting)
    # "Now" brings additions too: stored in S3, and now stored in WebP. In both, it is a list of them.
    like_for_like = families or b.verb == "change" or (a.frame == b.frame and _sort_of(a) == _sort_of(b))
    announced = new.announces and not old.announces and like_for_like
    if takes_one and (verb in keys(words.PLACE_VERBS) or not (unlike or loose)):
        sole = verb in keys(words.SOLE_VERBS) and (a.preposition != "from" or _sort_of(a) == _sort_of(b))
        return CORRECTION if families or announced or sole else RIVAL
    purposed = verb in _USE and old.tokens & {"for", "as"}
    if not (families or new.announces or (pair.topic and a.frame == b.frame)):
        return RELATED
    if unlike:
        return RIVAL if (takes_one or purposed) and _sort_of(a) == _sort_of(b) else COMPATIBLE
    # A verb's direct object is one of many: CI runs ESLint, and runs Prettier.
    governed = all(w.preposition or w.verb in ("be", "") or w.verb in _USE for w in (a, b))
    if pair.topic and families and governed and (announced or (_says_how(old, a, verb) and not loose)):
        return CORRECTION
    if pair.topic and announced and (purposed or (verb and b.preposition)):
        return CORRECTION
    return RIVAL if governed or families or new.announces else RELATED


def _says_how(clause: Clause, name: Word, verb: str) -> bool:
    """The name is what something is done with, and not just something that the sentence mentions."""
    if verb != "be":
        return bool(verb)
    passive = any(token.endswith("ed") for token in clause.tokens)
    return passive and name.preposition in ("by", "with", "via", "through", "using", "into")


def _sort_of(name: Word) -> str:
    if name.families:
        return "aspect" if any(family.loose for family in name.families) else "product"
    return "name" if name.text.isalpha() else "identifier"


def _is_series(gone: list[Word], come: list[Word]) -> bool:
    """Each has a date of its own, and something else of its own."""
    return all(len(side) > 1 and any(_DATE.fullmatch(w.key) for w in side) for side in (gone, come))


def _says_of_what(side: Difference, amount: Word) -> bool:
    """2 GB of RAM, or 60 s at the CDN."""
    places = {"of", "in", "on", "at"} - {amount.preposition}
    return any(w.kind in ("", "name") and w.preposition in places for w in side.predicate)


def _is_chosen(clause: Clause, amount: Word) -> bool:
    """The amount is how things are set up, and not what happened once or is one of several."""
    if ":" in clause.tokens and any(w.text.endswith("ed") for w in clause.subject):  # Released version: 2.3
        return False
    if "today" in clause.tokens or not clause.keys.isdisjoint(keys(words.READINGS)):
        return clause.binding
    if "=" in clause.tokens or clause.binding:
        return True
    if clause.tokens & {"a", "an"} and amount.verb != "be":
        return _measures_a_setting(clause, amount)
    if not clause.keys.isdisjoint(keys(words.SETTING_WORDS)):
        return True
    if clause.tokens & {"a", "an"}:
        return False
    # Only in English, or with a copula, is it known to be a whole sentence in the present tense.
    stated = ":" not in clause.tokens and not clause.tokens.isdisjoint(_STATING)
    return stated or (bool(clause.subject) and amount.verb in VERBS and amount.verb.isascii())


def _measures_a_setting(clause: Clause, amount: Word) -> bool:
    """It has a timeout of 5 s, or is kept for 5 days. But it has a boundary at 5 s, and may have more."""
    settings, at = keys(words.SETTING_WORDS | words.MEASURES), clause.words.index(amount)
    is_named = at > 0 and clause.words[at - 1].key in settings and amount.preposition in ("", "of")
    return is_named or amount.verb in settings or not clause.keys.isdisjoint(keys(words.BOUNDS))


def _is_event(clause: Clause, value: Word) -> bool:
    happened = clause.is_history and clause.tokens.isdisjoint(("was", "were"))
    return happened and value.frame not in _TAKES_ONE and value.verb != "die"


def _names_setting(clause: Clause) -> bool:
    """Its subject is one property of something: "the log level", "the capital of France", "SameSite=Lax"."""
    if clause.tokens & {"a", "an"}:
        return False
    singular = "the" in clause.tokens and "are" not in clause.tokens
    named = (w.key in keys(words.ATTRIBUTES) or (singular and w.preposition == "of") for w in clause.subject)
    return "=" in clause.tokens or any(named)
