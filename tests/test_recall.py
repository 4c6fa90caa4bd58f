"""What a query finds, in what order, and what it admits to not knowing."""

from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.recall.passages import passages
from knowld.words import identifiers, terms
from tests import recall_cases
from tests.agent import Agent
from tests.harness import real_model

SHOP = recall_cases.read("shop")
FILLER = "The parser walks the syntax tree and emits bytecode for each node. " * 60
LITERAL = [
    ("MAX_RETRY_COUNT", "The uploader gives up at MAX_RETRY_COUNT.", "The maximum retry count is five."),
    (
        "getUserById",
        "The profile page is slow since getUserById has no cache.",
        "Get a user by id from the API.",
    ),
    ("customer_id", "Nightly jobs sort on orders.customer_id to save memory.", "Each customer has an id."),
    ("session.py", "Never import src/auth/session.py from a worker.", "Python sessions last an hour."),
    ("src/tax/rates.ts:88", "Denmark is special-cased in src/tax/rates.ts.", "Tax rates are in the source."),
    ("PAY-4412", "Rounding stays as it is until PAY-4412 lands.", "PAY-4421 tracks the pay slips."),
    ("zurich", "The Zürich office hosts the build machines.", "The Geneva office is closed."),
    ("résumé", "The resume parser only reads PDF.", "Candidates apply through the portal."),
    ("миграция", "Миграции запускаются только ночью.", "Сборка идёт на сервере в Москве."),
    ("где хранятся логи?", "Логи хранятся в Loki тридцать дней.", "Где взять доступ, знает Олег."),
    ("缓存", "商品列表的缓存五分钟后过期。", "数据库每天凌晨备份一次。"),
    ("数据库什么时候备份", "数据库每天凌晨备份一次。", "商品列表的缓存五分钟后过期。"),
    ("認証", "管理画面の認証にはOktaを使う。", "画像は毎晩圧縮される。"),
    ("배포", "금요일에는 배포를 하지 않는다.", "로그는 삼십일 동안 보관한다."),
    (
        "signing key escrow",
        f"{FILLER}The signing key escrow is with the notary.",
        "Signing keys rotate yearly.",
    ),
    ("ERR_QUOTA_7", f"{FILLER}It can end in ERR_QUOTA_7.", "Quota errors are retried seven times."),
]


def fill(project):
    ids = {
        w["id"]: project.store(w["content"], title=w["title"], category=w["category"]) for w in SHOP["writes"]
    }
    project.wanted = lambda case: {ids[name] for name in case["relevant"]}
    return project


@pytest.fixture(scope="module")
def shop(shared_machine):
    return fill(shared_machine.project())


@pytest.fixture(scope="module")
def flattering_model(tmp_path_factory):
    """The default model with a constant added to its output, so that unrelated texts score about 0.8."""
    import onnx

    folder = tmp_path_factory.mktemp("flattering-model")
    model = onnx.load(real_model() / "onnx" / "model_quantized.onnx")
    graph = model.graph
    graph.initializer.append(onnx.helper.make_tensor("offset", 1, [1], [0.7]))
    graph.node.append(onnx.helper.make_node("Add", [graph.output.pop().name, "offset"], ["shifted"]))
    graph.output.append(onnx.helper.make_tensor_value_info("shifted", 1, [None, None, 384]))
    onnx.save(model, folder / "model.onnx")
    (folder / "tokenizer.json").symlink_to(real_model() / "tokenizer.json")
    return folder


def good(rows):
    return [row["id"] for row in rows if not row.get("weak")]


def marks(rows):
    return [(row["id"], row.get("outdatedBy")) for row in rows]


@pytest.mark.parametrize(("query", "answer", "lookalike"), LITERAL, ids=[case[0] for case in LITERAL])
def test_the_very_words_come_first_and_are_not_weak(project, query, answer, lookalike):
    project.store(lookalike)
    wanted = project.store(answer)
    project.store("Lunch is at noon.")
    first = project.query(query)[0]
    assert (first["id"], first.get("weak")) == (wanted, None)


def test_an_english_model_does_not_take_all_russian_for_an_answer(project):
    project.store("Миграции запускаются только ночью.")
    assert good(project.query("какой пароль у принтера?")) == []


def assert_honest(project, answered, admitted):
    firsts = [(project.query(case["text"]) or [{"id": ""}])[0] for case in SHOP["ask"]]
    right = [row for row, case in zip(firsts, SHOP["ask"], strict=True) if row["id"] in project.wanted(case)]
    assert len(good(right)) / len(firsts) >= answered
    assert fmean(not good(project.query(case["text"])) for case in SHOP["miss"]) >= admitted


def test_answers_come_first_and_misses_are_weak(shop):
    assert_honest(shop, answered=0.8, admitted=0.9)


def test_weak_holds_for_a_model_whose_cosines_are_all_high(project, flattering_model):
    project.cli("config", "set", "search.vector.model", flattering_model)
    assert_honest(fill(project), answered=0.6, admitted=0.9)


def test_weak_holds_without_a_model(project):
    project.cli("config", "set", "search.vector.enabled", "false")
    assert_honest(fill(project), answered=0.5, admitted=0.85)


@pytest.mark.parametrize(
    ("only_atom", "question"),
    [
        ("I prefer short test names.", "how do we run the integration tests?"),
        ("Always back up a database before experimenting.", "which database does this service use?"),
        ("I like dark terminal themes.", "which font does the storefront use?"),
        ("Write commit messages in the imperative.", "which branch do we release from?"),
    ],
)
def test_a_lone_atom_on_the_topic_is_weak(project, only_atom, question):
    project.store(only_atom)
    assert good(project.query(question)) == []


def test_a_row_far_behind_the_best_is_weak(project):
    best = project.store("The storefront dev server listens on port 4310.")
    project.store("The storefront dev server reloads when a file changes.")
    assert good(project.query("which port does the storefront dev server listen on?")) == [best]


def test_chains_are_whole(shop):
    found = [shop.wanted(case) <= {row["id"] for row in shop.query(case["text"])} for case in SHOP["chain"]]
    assert fmean(found) >= 0.9


def test_each_hop_names_the_row_that_led_to_it(project):
    for text in ("Team Otter owns tollgate.", "tollgate checks API keys.", "Ana Costa leads Team Otter."):
        project.store(text)
    hops = [
        project.store(text)
        for text in (
            "Quill sends invoices.",
            "Quill is owned by Team Falcon.",
            "Priya Raman leads Team Falcon.",
            "Priya Raman works in the Lisbon office.",
            "The Lisbon office opens at nine.",
        )
    ]
    question = "When does the office where the lead of the team that owns whatever sends invoices works open?"
    rows = {row["id"]: row for row in project.query(question, limit=6)}
    assert [rows[hop].get("via") for hop in hops[1:]] == hops[:-1]
    assert not any(rows[hop].get("weak") for hop in hops)


def test_a_chain_takes_the_current_hop_and_keeps_to_the_filter(project):
    sender = project.store("Quill sends invoices.", category="architecture")
    project.store("Quill is owned by Team Otter.")
    owner = project.store("Quill is owned by Team Falcon.")
    question = "Who owns the service that sends invoices?"
    assert good(project.query(question))[:2] == [sender, owner]
    assert [row["id"] for row in project.query(question, category="architecture")] == [sender]


def test_plain_questions_follow_no_links(shop):
    assert not any(row.get("via") for case in SHOP["ask"] for row in shop.query(case["text"]))


def test_of_two_answers_in_the_same_words_the_newer_comes_first(project):
    old = project.store("The school where Dana Wu was trained is Ecole Wu.")
    new = project.store("The school where Dana Wu was trained is Hyper Island.")
    rows = marks(project.query("Which school was Dana Wu trained at?"))
    assert rows == [(new, None), (old, new)]


def test_two_facts_on_one_subject_are_ranked_by_the_question_not_by_age(project):
    owner = project.store("ledger-api is maintained by the Payments team.")
    project.store("ledger-api is a Spring Boot application.")
    rows = project.query("who owns ledger-api?")
    assert rows[0]["id"] == owner and not any("outdatedBy" in row for row in rows)


def test_a_longer_name_is_another_thing(project):
    wanted = project.store("The licence for Visual Studio is held by Ines.")
    project.store("The licence for Visual Studio Code is MIT.")
    assert project.query("the licence for Visual Studio")[0]["id"] == wanted


def test_facts_that_hold_together_are_not_marked(shop):
    rows = shop.query("what does the storefront support?")[:2]
    assert [(row["content"], row.get("outdatedBy"), row.get("weak")) for row in rows] == [
        ("The storefront supports Firefox.", None, None),
        ("The storefront supports Safari.", None, None),
    ]
    assert "Safari" in shop.query("does the storefront support Safari?")[0]["content"]


def test_a_guess_never_outranks_its_stated_rival_however_well_it_matches(project):
    stated = project.store("The job queue is RabbitMQ.", provenance="user_stated")
    for number in range(12):
        project.store(f"Kafka topic t{number} holds events of kind k{number}.")
    project.store("The job queue is Kafka.", provenance="inferred")
    for query in ("job queue", "The job queue is Kafka", "Kafka"):
        ids = [row["content"] for row in project.query(query, limit=20)]
        assert ids.index("The job queue is RabbitMQ.") < ids.index("The job queue is Kafka."), query
    assert project.query("The job queue is Kafka", limit=1)[0]["id"] == stated


def test_standing_breaks_a_tie(project):
    ids = [project.store(f"{team} reviews the lockfile weekly.") for team in ("Otter", "Heron")]
    for stale, fresh in (ids, ids[::-1]):
        project.call("knowledge.update", id=stale, freshness="stale")
        project.call("knowledge.update", id=fresh, freshness="fresh")
        assert project.query("lockfile")[0]["id"] == fresh


def test_what_was_given_up_ranks_below_what_holds_unless_asked_for(project):
    current = project.store("Background jobs run on SQS.", title="SQS for background work")
    rejected = project.store("Kafka was rejected for the job queue.", title="Kafka job queue")
    assert project.query("what job queue do we use?")[0]["id"] == current
    assert project.query("which job queue was rejected?")[0]["id"] == rejected


class TestPrompts:
    @pytest.fixture
    def recalled(self, project):
        ids = {write["id"]: project.store(write["content"], title=write["title"]) for write in SHOP["writes"]}
        for number in range(8):  # these fill the start card, whose atoms are not sent again
            project.store(f"Lorem{number} ipsum{number}. " * 20)
        mcp = project.mcp()

        def recalled(prompt):
            agent = Agent(project, mcp=mcp)
            agent.hook("UserPromptSubmit", prompt=prompt)
            card = "".join(agent.heard).partition("may answer this prompt")[2]
            return {name for name, atom_id in ids.items() if atom_id in card}

        return recalled

    def test_answers_are_delivered_and_other_prompts_get_nothing(self, recalled):
        assert fmean(bool(recalled(case["text"]) & {*case["relevant"]}) for case in SHOP["prompt"]) >= 0.85
        assert fmean(bool(recalled(case["text"])) for case in SHOP["quiet"]) <= 0.1

    def test_a_question_is_found_at_either_end_of_a_megabyte_of_logs(self, recalled):
        log = "2026-05-01T12:00:00Z INFO guest cart saved to redis in 3ms\n" * 17_000
        assert recalled(f"{log}Anyway, which port is the admin dashboard on?") == {"port"}
        assert recalled(f"Which port is the admin dashboard on?\n{log}") == {"port"}
        assert recalled(log) == set()


@given(st.text() | st.text("ab ?.:\n`_/-1É缓", max_size=200))
def test_any_text_can_be_read(text):
    assert identifiers(text) <= set(terms(text))
    assert all(passage.topic and len(passage.text) <= 240 for passage in passages(text))


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(" ".join(case["text"] for case in SHOP["chain"]).split()), min_size=1),
    st.integers(1, 9),
)
def test_rows_are_distinct_and_good_ones_come_first(shop, words, limit):
    rows = shop.query(" ".join(words), limit=limit)
    ids = [row["id"] for row in rows]
    assert len(set(ids)) == len(ids) <= limit
    assert good(rows) == ids[: len(good(rows))]
    assert all(row["via"] in ids[:at] for at, row in enumerate(rows) if "via" in row)
