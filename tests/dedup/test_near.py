import random

import pytest

from benchmarks import dedup_accuracy
from benchmarks.dedup_accuracy import templated
from corpusmill.contract.tables import read_column
from corpusmill.dedup.near import minhash, nearest
from corpusmill.dedup.near.stage import SIGNATURES
from corpusmill.errors import InputError
from tests.dedup.texts import dropped, edited, jaccard, join, page, report, words
from tests.support import real_path

both_languages = pytest.mark.parametrize("language", ["en", "zh"])


def run(project, texts, **settings):
    project.write("data/a.jsonl", texts)
    return project.run(near_dedup=settings)


@both_languages
def test_the_threshold_is_exact(project, language):
    units = words(1, 104, language)
    texts = [join(units), join(units[:83]), join(units[:84])]
    assert [jaccard(texts[0], text) for text in texts[1:]] == [0.79, 0.8]
    assert dropped(run(project, texts[:2])) == {}
    outcome = run(project, texts[::2])
    assert dropped(outcome) == {1: 0}
    row = outcome.ledger[1]
    assert (row["reason"], row["similarity"], row["value"], row["limit"]) == ("near_duplicate", 0.8, 0.8, 0.8)


def test_the_keeper_is_the_most_similar_kept_document(project):
    units = words(1, 200)
    texts = [join(edited(units, 20, 14, 2)), join(edited(units, 120, 10, 3)), join(units)]
    assert jaccard(*texts[:2]) < 0.8 <= jaccard(texts[0], texts[2]) < jaccard(texts[1], texts[2])
    assert dropped(run(project, texts)) == {2: 1}


def test_texts_shorter_than_a_shingle_match_only_their_copies(project):
    texts = ["cat", "dog", "cat", "猫", "狗", "猫", "C++", "C#", "!!!", "???", "😀", "🙂"]
    assert dropped(run(project, texts)) == {2: 0, 5: 3}


@pytest.mark.parametrize("header", ["| Year | Sales | Costs |", "| 年份 | 销售额 | 成本 |"])
def test_tables_with_other_figures_both_survive(project, header):
    rng = random.Random(0)
    tables = [
        "\n".join(
            [header, *(f"| {year} | {rng.randrange(9999)} | {rng.randrange(9999)} |" for year in range(1990, 2020))]
        )
        for _ in range(2)
    ]
    assert dropped(run(project, tables)) == {}


@both_languages
def test_a_chain_of_small_edits_does_not_merge(project, language):
    versions = [words(0, 300, language)]
    for step in range(1, 60):
        versions.append(edited(versions[-1], step * 5, 4, step))
    texts = list(map(join, versions))
    outcome = run(project, texts)
    keepers, ledger = dropped(outcome), outcome.ledger
    assert 5 <= len(texts) - len(keepers) <= 15
    for place, keeper in keepers.items():
        assert keeper not in keepers
        assert ledger[place]["similarity"] == jaccard(texts[place], texts[keeper]) >= 0.8


def test_long_unrelated_books_and_a_long_shared_preamble_survive(project):
    rng, vocabulary = random.Random(0), words(0, 50)
    books = [" ".join(rng.choices(vocabulary, k=100_000)) for _ in range(3)]
    prefaced = [f"{page('preamble', 5000)} {page(i, 1000)}" for i in range(5)]
    assert dropped(run(project, [*books, *prefaced, books[1] + " the end"])) == {8: 1}


def test_100_000_near_identical_documents_take_one_comparison_each(project):
    text = page(0, 30)
    project.write("data/a.jsonl", [f"{text} {i}" for i in range(100_000)])
    outcome = project.run(near_dedup={}, until="near_dedup")
    found = report(outcome, "near_dedup")
    assert outcome.stage("near_dedup").counts["documents_out"] == 1
    assert (found["candidate_pairs"], found["capped_documents"]) == (99_999, 0)
    assert found["clusters"]["largest"] == 100_000


def test_100_000_pages_of_one_template_survive_at_linear_cost(project):
    pages = templated(100_000)
    assert jaccard(*pages[:2]) == pytest.approx(0.65, abs=0.01)
    copies = [f"{text} updated" for text in pages[:50_000:100]]
    project.write("data/a.jsonl", pages + copies)
    outcome = project.run(near_dedup={}, until="near_dedup")
    found = report(outcome, "near_dedup")
    assert outcome.stage("near_dedup").counts["documents_out"] == 100_000
    assert (found["clusters"]["count"], found["clusters"]["largest"]) == (len(copies), 2)
    assert found["candidate_pairs"] < 1000 * len(pages) < found["all_pairs"] / 40
    assert found["capped_documents"] > 50_000
    assert any(f"{found['capped_documents']:,} kept" in sentence for sentence in found["summary"])


def test_the_cap_can_be_lifted(project):
    assert report(run(project, templated(300), max_bucket_comparisons=2), "near_dedup")["capped_documents"] > 0
    assert report(run(project, templated(300), max_bucket_comparisons=300), "near_dedup")["capped_documents"] == 0


def test_character_shingles_see_what_units_do_not(project):
    units = words(1, 60)
    texts = [" ".join(units), "-".join(units).upper(), "".join(units), "".join(units) + "s"]
    assert dropped(run(project, texts)) == {1: 0}
    assert dropped(run(project, texts, shingles="characters")) == {3: 2}


@pytest.mark.parametrize(("bands", "rows", "threshold"), [(16, 4, 0.8), (14, 8, 0.8), (20, 450, 0.998)])
def test_bands_can_be_set_by_hand(project, bands, rows, threshold):
    text = page(1, 3000)
    outcome = run(project, [text, page(2), text + " more"], bands=bands, rows=rows, threshold=threshold)
    found = report(outcome, "near_dedup")
    assert dropped(outcome) == {2: 0}
    assert (found["bands"], found["rows"], found["candidate_pairs"], found["all_pairs"]) == (bands, rows, 1, 3)
    curve = found["charts"][0]
    chance = curve["series"]["compared"][curve["x"].index(threshold)]
    assert chance == pytest.approx(1 - (1 - threshold**rows) ** bands, abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bands": 20, "rows": 450}, r"find 0\.0% of the pairs at the threshold 0\.8.* only at 0\.9926"),
        ({"bands": 9, "rows": 13}, r"find 39\.9%"),
        ({"bands": 20}, "both `bands` and `rows`"),
        ({"bands": 1000, "rows": 1000, "threshold": 1}, "the limit is 16,384"),
        ({"threshold": 80}, r"near_dedup\.threshold"),
    ],
)
def test_contradictory_settings_are_refused(project, settings, message):
    with pytest.raises(InputError, match=message):
        project.run(near_dedup=settings)


@pytest.mark.parametrize("by_signatures", [False, True])
def test_nearest_documents_reach_below_the_threshold(project, monkeypatch, by_signatures):
    monkeypatch.setattr(minhash, "_READ_VALUES", 300)
    monkeypatch.setattr(nearest, "_SCAN_BYTES", 0)
    units = words(1, 200)
    texts = [page(seed) for seed in range(2, 60)]
    texts[5], texts[30], texts[50] = (join(edited(units, 0, count, "x")) for count in (150, 5, 80))
    project.write("data/a.jsonl", texts)
    outcome = project.run(ingest={"shard_mb": 0.01}, near_dedup={}).run
    blobs = outcome.blobs(outcome.pipeline.corpus_after["ingest"].text)
    signed = [job.artifact.blobs(outcome.store)[0] for job in outcome.result("near_dedup").steps[SIGNATURES]]
    shards = [nearest.Shard(b, (), s if by_signatures else None) for b, s in zip(blobs, signed, strict=True)]
    found = nearest.nearest_documents(join(units), shards)
    found_texts = [read_column(shards[n.shard].text.path, "text")[n.row].as_py() for n in found]
    assert len(shards) > 2
    assert found_texts == [texts[30], texts[50], texts[5]]
    assert [n.similarity for n in found] == [jaccard(join(units), text) for text in found_texts]
    assert nearest.nearest_documents("?!", shards) == nearest.nearest_documents(page("other"), shards) == []


@pytest.mark.slow
@both_languages
def test_real_edited_copies_against_brute_force(language):
    for name in dedup_accuracy.ORIGINALS[language]:
        real_path(name)
    texts = dedup_accuracy.with_edited_copies(language)
    keepers = dedup_accuracy.our_keepers(texts)
    caught, wrongly_dropped = dedup_accuracy.score(dedup_accuracy.similar_pairs(texts), set(keepers))
    assert caught >= 0.995
    assert wrongly_dropped == 0
