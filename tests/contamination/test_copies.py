import textwrap

import pytest

from corpusmill.errors import GateFailed, InputError
from tests.contamination.leaks import BEES, FERRY, KITES, KITES_ANSWER, buried, decisions, items_of, reasons, search
from tests.support import prose, real_path, real_records

COPY = "contamination_ngram"
DICKENS = (
    "It was the best of times, it was the worst of times, it was the age of wisdom, it was the age of foolishness, "
    "it was the epoch of belief, it was the epoch of incredulity"
)


def test_copies_are_dropped_with_their_evidence(project):
    copies = [buried(KITES), buried(textwrap.fill(KITES, 20), 1), buried(KITES.upper(), 2, words=50_000)]
    chinese = f"春天到了。{textwrap.fill(FERRY, 7)}大家都很高兴。"
    outcome = search(project, [*copies, chinese, prose(5)], [KITES, BEES, FERRY])
    assert reasons(outcome) == [COPY] * 4 + [None]
    assert [(row["contamination"], row["contamination_item"]) for row in outcome.ledger[2:]] == [
        (1, "quiz/0"),
        (1, "quiz/2"),
        (0, None),
    ]
    kites, bees, ferry = items_of(outcome)
    assert (kites["decision"], kites["documents"], kites["matched_text"]) == ("confirmed_by_ngram", 3, KITES)
    assert (kites["sources"][0]["hits"], kites["sources"][0]["document_share"]) == (35 - 7, 35 / (35 + 320))
    assert (ferry["language"], ferry["sources"][0]["hits"]) == ("zh", 48 - 12)
    assert (bees["decision"], bees["coverage"], bees["sources"]) == ("clean", 0, [])


def test_the_question_alone_and_the_whole_item_both_count(project):
    solved = {"question": KITES, "answer": KITES_ANSWER}
    vague = {"question": "Which is true?", "answer": ["Owls molt", "Eels purr", "Newts hum", "Moths bark"]}
    lettered = "Which is true?\nA. Owls molt\nB. Eels purr\nC. Newts hum\nD. Moths bark"
    documents = [buried(KITES), buried(lettered), buried("Which is true?")]
    outcome = search(project, documents, [solved, vague], fields=["question", "answer"])
    assert reasons(outcome) == [COPY, COPY, None]
    assert [item["id"] for item in items_of(outcome)] == ["quiz.jsonl:1", "quiz.jsonl:2"]


def test_short_items_match_but_not_inside_a_longer_sentence(project):
    items = ["Who first mapped the Okavango delta?", "The thermic effect of food", "白鹭为什么单脚站立？", "Why so?"]
    documents = [
        *map(buried, items),
        "This is called the thermic effect of food by some.",
        "我不知道白鹭为什么单脚站立着。",
    ]
    outcome = search(project, documents, items)
    assert reasons(outcome) == [COPY] * 3 + [None] * 3
    assert decisions(outcome) == ["confirmed_by_ngram"] * 3 + ["too_generic"]


def test_an_item_pieced_together_is_confirmed_and_no_document_is_dropped(project):
    words = BEES.split()
    outcome = search(
        project, [buried(f"Begin {' '.join(words[start : start + 16])} end") for start in (0, 9, 18, 27)], [BEES]
    )
    (item,) = items_of(outcome)
    assert (item["decision"], item["coverage"], item["documents"]) == ("confirmed_by_ngram", 1, 0)
    assert [source["hits"] for source in item["sources"]] == [9, 9, 9, 3]
    assert reasons(outcome) == [None] * 4


def test_thresholds_include_their_edge_and_changing_one_reruns_no_search(project):
    words = [f"word{i}" for i in range(27)]  # 20 n-grams
    items = [" ".join(f"{word}{letter}" for word in words) for letter in "abcd"]
    documents = [buried(" ".join(item.split()[: 7 + hits])) for item, hits in zip(items, (12, 11, 3, 2), strict=True)]
    outcome = search(project, documents, items)
    assert decisions(outcome) == ["confirmed_by_ngram", "suspect", "suspect", "clean"]
    assert reasons(outcome) == [COPY, None, None, None]
    lowered = search(project, documents, items, coverage_threshold=0.5)
    assert reasons(lowered) == [COPY, COPY, None, None]
    assert lowered.computed.isdisjoint({"fit_contamination", "contamination"})


def test_an_item_planted_ten_thousand_times_is_not_taken_for_stock(project):
    documents = [f"Page {i}. {KITES}" for i in range(10_000)]
    outcome = search(project, [*documents, prose(1)], [KITES, BEES], sections={"ingest": {"shard_mb": 0.5}})
    item = items_of(outcome)[0]
    assert (item["decision"], item["documents"]) == ("confirmed_by_ngram", 10_000)
    assert [source["id"] for source in item["sources"]] == ["0", "1", "2", "3", "4"]
    assert outcome.texts == [prose(1)]


def test_a_template_that_many_items_share_does_not_count(project):
    template = (
        "Read the following problem with care, think it through step by step, and then give only the final number."
    )
    items = [f"{template} Add {i} to {i + 7}." for i in range(6)]
    outcome = search(project, [buried(template), buried(items[2])], items)
    assert reasons(outcome) == [None, COPY]
    assert decisions(outcome) == ["clean"] * 2 + ["confirmed_by_ngram"] + ["clean"] * 3


def test_a_long_item_that_is_listed_many_times_is_still_found(project):
    assert reasons(search(project, [buried(KITES), prose(1)], [KITES] * 20)) == [COPY, None]


def test_a_question_that_is_listed_once_with_each_answer_is_still_found(project):
    def found(count):
        items = [{"question": KITES, "answer": f"She makes {i} dollars."} for i in range(count)]
        return reasons(search(project, [buried(KITES), prose(1)], items, fields=["question", "answer"]))

    assert found(8) == [COPY, None]
    assert found(50) == [None, None]  # an instruction


@pytest.mark.parametrize(
    ("question", "other_question"),
    [
        ("Which of the following statements is correct?",) * 2,
        ("下列说法中错误的是", "关于浮力，下列说法中错误的是"),
        tuple(f"Which of the following is not a characteristic of {topic}?" for topic in ("owls", "glaciers")),
    ],
)
def test_another_quiz_with_the_same_stock_wording_is_no_copy(project, question, other_question):
    item = {"question": question, "choices": ["Owls molt", "Eels purr", "Newts hum", "Moths bark"]}
    copy = f"{question}\nA. Owls molt\nB. Eels purr\nC. Newts hum\nD. Moths bark"
    documents = [buried(copy), buried(f"{other_question}\nA. Ice sinks\nB. Ice floats")]
    assert reasons(search(project, documents, [item], fields=["question", "choices"])) == [COPY, None]


def test_options_that_many_items_share_do_not_count_with_their_letters_either(project):
    choices = ["I only", "II only", "I and II only", "II and III only", "I, II and III"]
    lettered = "\n".join(map("{}. {}".format, "ABCDE", choices))
    items = [{"question": f"Which owls molt in month {i}?", "choices": choices} for i in range(5)]
    documents = [buried(f"{question}\n{lettered}") for question in (items[0]["question"], "Which tides are neap?")]
    outcome = search(project, documents, items, fields=["question", "choices"])
    assert reasons(outcome) == [COPY, None]


def test_a_famous_quotation_is_not_flagged(project):
    quoted, bare = f'Which novel opens with "{DICKENS}"?', f"Name the novel: {DICKENS}."
    source = buried(f"{DICKENS}, it was the season of Light.")
    assert reasons(search(project, [source, buried(quoted)], [quoted])) == [None, COPY]
    assert reasons(search(project, [source, prose(1)], [bare])) == [COPY, None]
    project.write("books.jsonl", [source] * 3)
    assert reasons(search(project, [source, buried(bare)], [bare], background="books.jsonl")) == [None, COPY]


def test_a_quotation_in_a_frame_that_many_items_share_is_the_item(project):
    items = [f'Classify this review: "{prose(seed, 32)}"' for seed in range(5)]
    assert reasons(search(project, [prose(2, 32), prose(9)], items)) == [COPY, None]


def test_a_docstring_is_no_quotation(project):
    docstring = "Return the lamps that stay lit after every third guest has flipped each switch in the hall twice."
    item = f'def lit_lamps(guests):\n    """{docstring}"""'
    assert reasons(search(project, [buried(docstring), prose(1)], [item])) == [COPY, None]


def test_cut_removes_every_copy_and_nothing_else(project):
    quoted = f'Which novel opens with "{DICKENS}"?'
    document = f"{prose(1)} {KITES} {prose(2)}\n{quoted}\n{prose(3)}\n{FERRY}\n{prose(4)}\n{KITES.lower()}"
    outcome = search(project, [document], [KITES, FERRY, quoted], action="cut")
    assert outcome.texts == [f"{prose(1)} {prose(2)}\n{prose(3)}\n{prose(4)}"]
    assert {cut["reason"] for cut in outcome.ledger[0]["cuts"]} == {COPY}


def test_the_gate_measures_what_is_left_and_holds_a_limit(project):
    def left(action, **gates):
        documents = [buried(KITES), buried(KITES), *map(prose, range(3))]
        sections = {"gated": True, "exact_dedup": {}, "gates": gates}
        outcome = search(project, documents, [KITES, BEES], action=action, sections=sections)
        measured = outcome.stage("gate_corpus").measurements
        assert measured["contaminated_share_of_worst_benchmark"] == 0.5
        return measured["contaminated_share_in_release"]

    assert [left(action) for action in ("drop", "cut", "report")] == [0, 0, 1 / 4]
    for action, limit in (("report", "in_release"), ("drop", "of_worst_benchmark")):
        with pytest.raises(GateFailed, match=limit):
            left(action, limits={f"contaminated_share_{limit}": 0.1})


@pytest.mark.parametrize("content", ["", "\n", '{"question": ""}\n', '{"question": "?!"}\n'])
def test_an_empty_benchmark_is_an_error(project, content):
    project.write("data/a.jsonl", [prose(1)])
    (project.folder / "quiz.jsonl").write_text(content)
    with pytest.raises(InputError, match=r"contamination\.benchmarks\.quiz: it has no items"):
        project.run(contamination={"benchmarks": [{"name": "quiz", "path": "quiz.jsonl", "fields": ["question"]}]})


def test_a_missing_field_is_an_error_that_names_the_line(project):
    with pytest.raises(InputError, match=r"quiz\.jsonl:2: it has no field 'question'"):
        search(project, [prose(1)], [KITES, {"prompt": BEES}])


def test_a_benchmark_that_identifies_nothing_and_a_blank_corpus_shard_finish(project):
    project.write("data/b.jsonl", [""])
    assert decisions(search(project, ["?!", "Why so?"], ["Why so?"])) == ["too_generic"]


def test_a_spreadsheet_export_works_as_a_benchmark(project):
    (project.folder / "quiz.csv").write_text(f'编号,题目\r\n7,"{FERRY}"\r\n', encoding="utf-8-sig")
    project.write("data/a.jsonl", [buried(FERRY), prose(1)])
    benchmark = {"name": "quiz", "path": "quiz.csv", "fields": "题目", "id_field": "编号"}
    assert project.run(clean={}, contamination={"benchmarks": [benchmark]}).ledger[0]["detail"] == "quiz/7"


def test_a_single_text_file_holds_an_item_on_each_line(project):
    (project.folder / "quiz.txt").write_text(f"{KITES}\n\n{BEES}\n{FERRY}\n")
    project.write("data/a.jsonl", [buried(BEES), prose(1)])
    outcome = project.run(contamination={"benchmarks": [{"name": "quiz", "path": "quiz.txt"}]})
    assert outcome.ledger[0]["detail"] == "quiz/quiz.txt:3"
    assert decisions(outcome) == ["clean", "confirmed_by_ngram", "clean"]


def test_real_items_are_found_in_real_pages_and_real_pages_are_left_alone(project):
    pages = [record["text"] for record in real_records("web_main_content")[:400]]
    questions = [record["question"] for record in real_records("benchmarks/gsm8k-00.jsonl.zst")[:200]]
    project.write("data/a.jsonl", [*map("{}\n{}".format, pages, questions), *pages[200:]])
    benchmark = {"name": "gsm8k", "path": real_path("benchmarks/gsm8k-00.jsonl.zst"), "fields": ["question", "answer"]}
    assert reasons(project.run(contamination={"benchmarks": [benchmark]})) == [COPY] * 200 + [None] * 200
