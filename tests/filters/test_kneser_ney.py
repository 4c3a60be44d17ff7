"""The estimator and its two file formats, read back by KenLM."""

import math
import random
from collections import Counter

import kenlm
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.perplexity_oracle import LMPLZ, run_lmplz, write_prepared
from corpusmill.filters.perplexity.arpa import write_arpa
from corpusmill.filters.perplexity.binary import write_binary
from corpusmill.filters.perplexity.kneser_ney import FALLBACK_DISCOUNTS, estimate, number_words
from tests.support import real_records

WORDS = ["a", "b", "c", "猫", "eightlen", "longer-than-sixteen-bytes"]
SENTENCES = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9).map(" ".join), min_size=1, max_size=30)
PRUNE = st.lists(st.integers(0, 2), max_size=3).map(lambda counts: [0, *sorted(counts)])


def fitted(folder, sentences, order, prune):
    """The model as KenLM reads it from ARPA, and from the binary file."""
    vocabulary, text = number_words([pa.array(sentences, pa.large_string())])
    orders = list(estimate(text, order, prune))
    write_arpa(folder / "ours.arpa", vocabulary, orders)
    write_binary(folder / "ours.kenlm", vocabulary, orders)
    return kenlm.Model(str(folder / "ours.arpa")), kenlm.Model(str(folder / "ours.kenlm"))


def textbook(sentences, order, prune):
    """p(word | context), straight from the definition."""
    marked = [("<s>", *sentence.split(), "</s>") for sentence in sentences]
    seen = Counter(s[i : i + n] for s in marked for n in range(1, order + 1) for i in range(len(s) - n + 1))
    follows = Counter(gram[1:] for gram in seen)
    counts = {g: seen[g] if len(g) == order or g[0] == "<s>" else follows[g] for g in seen if g != ("<s>",)}
    discounts = {}
    for n in range(1, order + 1):
        t = Counter(count for gram, count in counts.items() if len(gram) == n)
        found = [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3) if t[1] * t[2] * t[3]]
        discounts[n] = found if found and min(found) > 1e-6 else FALLBACK_DISCOUNTS

    def discounted(gram):
        pruned = seen[gram] <= prune[min(len(gram), len(prune)) - 1]
        return 0 if pruned else counts[gram] - discounts[len(gram)][min(counts[gram], 3) - 1]

    def probability(context, word):
        siblings = [gram for gram in counts if gram[:-1] == context]
        lower = probability(context[1:], word) if context else 1 / (len(siblings) + 1)
        total = sum(counts[gram] for gram in siblings)
        spare = total - sum(map(discounted, siblings))
        return (discounted((*context, word)) + spare * lower) / total if total else lower

    return probability


@settings(max_examples=60)
@given(SENTENCES, st.integers(2, 6), PRUNE, st.lists(st.sampled_from([*WORDS, "unseen"]), max_size=8))
def test_both_formats_give_the_textbook_probabilities(tmp_path_factory, sentences, order, prune, other):
    probability = textbook(sentences, order, prune)
    for model in fitted(tmp_path_factory.mktemp("model"), sentences, order, prune):
        for sentence in (sentences[0].split(), other):
            words = ("<s>", *sentence, "</s>")
            expected = [probability(words[max(i - order + 1, 0) : i], words[i]) for i in range(1, len(words))]
            found = [score for score, _, _ in model.full_scores(" ".join(sentence))]
            assert found == pytest.approx([math.log10(p) for p in expected], abs=1e-4)


@settings(max_examples=30)
@given(SENTENCES, st.integers(2, 6), PRUNE)
def test_what_may_follow_a_context_sums_to_one(tmp_path_factory, sentences, order, prune):
    _, model = fitted(tmp_path_factory.mktemp("model"), sentences, order, prune)
    followers = {*" ".join(sentences).split(), "</s>", "unseen"}
    total = sum(10 ** list(model.full_scores(f"{sentences[0]} {word}", eos=False))[-1][0] for word in followers)
    assert total == pytest.approx(1, abs=1e-4)


def test_the_binary_format_agrees_with_arpa_on_a_large_vocabulary(tmp_path):
    draw = random.Random(0)
    sentences = [" ".join(f"w{int(draw.paretovariate(0.3))}" for _ in range(20)) for _ in range(6000)]
    arpa, binary = fitted(tmp_path, sentences[:5000], 4, [0])
    assert [binary.score(s) for s in sentences[4500:]] == pytest.approx([arpa.score(s) for s in sentences[4500:]])


def test_numbering_does_not_depend_on_batches():
    sentences = pa.array(["b a", "c a b", "d"], pa.large_string())
    vocabulary, text = number_words([sentences[:1], sentences[:0], sentences[1:]])
    assert vocabulary.to_pylist() == ["<unk>", "<s>", "</s>", "b", "a", "c", "d"]
    assert text.tolist() == number_words([sentences])[1].tolist() == [1, 3, 4, 2, 1, 5, 4, 3, 2, 1, 6, 2]


@pytest.mark.skipif(not LMPLZ.exists(), reason="`python -m benchmarks.perplexity_accuracy` builds lmplz")
@pytest.mark.parametrize(("name", "order", "prune"), [("wikitext2", 5, [0, 0, 1]), ("zhwiki_2020", 6, [0])])
def test_perplexities_are_those_of_lmplz(tmp_path, name, order, prune):
    texts = [record["text"] for record in real_records(name)]
    reference, unseen = write_prepared(tmp_path / "fit.txt", texts[:10]), write_prepared(tmp_path / "new", texts[10:12])
    _, ours = fitted(tmp_path, reference.read_text().splitlines(), order, prune)
    theirs = kenlm.Model(str(run_lmplz(reference, order, prune)))
    sentences = unseen.read_text().splitlines()
    assert list(map(ours.perplexity, sentences)) == pytest.approx(list(map(theirs.perplexity, sentences)), rel=0.01)
