import shutil

import pytest
from huggingface_hub import snapshot_download

from corpusmill.errors import InputError
from corpusmill.reports.calibrate.report import Calibration, Request
from corpusmill.reports.calibrate.scores import Scores
from corpusmill.reports.shards import Shards
from tests.contamination.leaks import BEES, FERRY, KITES, buried, decisions, items_of, reasons, search
from tests.support import prose

REWORDED = "contamination_semantic"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KITES_REWORDED = (
    "Each weekend Marisol stitches 14 kites, which she sells for 9 dollars apiece at the pier. "
    "Given that silk costs 4 dollars per kite, what is her total profit over 6 weekends?"
)
KITES_OTHER_FIGURES = (
    "Each weekend Marisol stitches 30 kites, which she sells for 12 dollars apiece at the pier. "
    "Given that silk costs 5 dollars per kite, what is her total profit over 8 weekends?"
)
ABOUT_KITES = "Kites made of silk sell well at the pier every weekend, and the profit can reach hundreds of dollars."


def model_folder(name):
    try:
        return snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"the Hugging Face hub does not serve {name}: {error}")


@pytest.fixture(scope="module", autouse=True)
def english_model():
    return model_folder("sentence-transformers/all-MiniLM-L6-v2")


def test_a_rewording_is_dropped_and_text_on_the_same_topic_is_not(project):
    documents = [buried(text, i) for i, text in enumerate([KITES_REWORDED, KITES_OTHER_FIGURES, ABOUT_KITES, BEES])]
    assert reasons(search(project, documents, [KITES, BEES]))[:3] == [None] * 3
    outcome = search(project, documents, [KITES, BEES], semantic=True)
    assert reasons(outcome) == [REWORDED, None, None, "contamination_ngram"]
    assert outcome.stage("contamination").counts["passages_embedded"] == 1
    kites = items_of(outcome)[0]
    assert (kites["decision"], kites["coverage"], kites["matched_text"]) == ("confirmed_by_semantic", 0, KITES_REWORDED)
    assert 0.85 < kites["cosine"] == outcome.ledger[0]["contamination_cosine_en"] < 1

    lines = "\n".join(Calibration(Scores(Shards(outcome.run), "contamination_cosine_en"), Request()).lines(1))
    assert "≤ 0.73 (the recipe's)" in lines
    assert "Each weekend Marisol stitches" in lines

    stricter = search(project, documents, [KITES, BEES], semantic={"cosine_threshold": 0.999})
    assert decisions(stricter) == ["clean", "confirmed_by_ngram"]
    assert stricter.computed.isdisjoint({"fit_contamination", "contamination"})


def test_a_question_reworded_as_a_task_is_found(project):
    item = (
        "A lighthouse keeper climbs 212 steps twice a day and rests on every 53rd step. "
        "How many rests does she take in a fortnight?"
    )
    task = (
        "Twice daily, the keeper of a lighthouse goes up 212 steps, pausing at each 53rd. "
        "Work out her number of rests over a fortnight."
    )
    assert reasons(search(project, [buried(task), prose(1)], [item], semantic=True)) == [REWORDED, None]


def test_the_grey_zone_is_settled_by_embedding(project):
    edited = KITES.replace("sells", "offers").replace("profit", "money")
    borrowed = "If the silk for one kite costs her 4 dollars, how much longer can the emperor ignore the famine?"
    for text, decision in ((edited, "confirmed_by_semantic"), (borrowed, "clean")):
        assert decisions(search(project, [buried(text), prose(1)], [KITES])) == ["suspect"]
        (item,) = items_of(search(project, [buried(text), prose(1)], [KITES], semantic=True))
        assert (item["decision"], item["cosine"] > 0) == (decision, True)


def test_cut_removes_each_rewording_beside_a_copy(project):
    document = f"{prose(1)} {KITES_REWORDED} {prose(2)}\n{KITES}\n{prose(3)}\n{KITES_REWORDED}"
    outcome = search(project, [document], [KITES], semantic=True, action="cut")
    assert outcome.texts == [f"{prose(1)} {prose(2)}\n{prose(3)}"]


def test_the_source_of_a_quotation_is_no_rewording(project):
    quotation = "Four score and seven years ago our fathers brought forth on this continent a new nation"
    item = f'Who began a speech with the words "{quotation}", and in which town?'
    assert reasons(search(project, [buried(f"{quotation}, conceived in Liberty.")], [item], semantic=True)) == [None]


def test_odd_shards_and_items_finish(project):
    project.write("data/b.jsonl", [""])
    assert decisions(search(project, ["?!", "word " * 5000], ["Why so?"], semantic=True)) == ["too_generic"]


def test_a_model_may_be_a_folder_and_a_broken_one_is_named(project, english_model):
    shutil.copytree(english_model, project.folder / "model")
    documents, semantic = [buried(KITES_REWORDED), prose(1)], {"models": {"en": "model"}}
    assert reasons(search(project, documents, [KITES], semantic=semantic)) == [REWORDED, None]
    (project.folder / "model" / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"contamination\.semantic\.models\.en: cannot load"):
        search(project, documents, [KITES], semantic=semantic)


@pytest.mark.slow
def test_chinese_rewordings_and_translations(project):
    model_folder(MULTILINGUAL)
    reworded = "渡轮的速度是每小时十八千米，从青石码头到芦苇岛需三个半小时。返程逆风，每小时慢四千米，需要几小时？"
    translated = (
        "玛丽索尔每个周末缝制14只风筝，在码头以每只9美元出售。如果一只风筝的丝绸成本是4美元，她6个周末能赚多少利润？"
    )
    documents, semantic = [buried(reworded), buried(translated), prose(1)], {"models": {"zh": MULTILINGUAL}}
    assert reasons(search(project, documents, [FERRY, KITES], semantic=semantic)) == [REWORDED, None, None]
    outcome = search(project, documents, [FERRY, KITES], semantic=semantic | {"exhaustive": True})
    assert reasons(outcome) == [REWORDED, REWORDED, None]
    assert items_of(outcome)[1]["matched_text"] == translated
