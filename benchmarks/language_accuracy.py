"""How far the `language` stage's labels and flags can be trusted, with lid.176.ftz and with a fitted model."""

import numpy as np
import pyarrow as pa

from benchmarks.data import language_model, read_set
from benchmarks.harness import print_table
from benchmarks.language import run_datatrove
from corpusmill.contract.languages import normalise
from corpusmill.filters import fasttext
from corpusmill.filters.language.fit import fit_model
from corpusmill.filters.language.identify import Identifier
from corpusmill.filters.language.stage import LanguageSettings
from corpusmill.store.blob import Blob

DEFAULTS = LanguageSettings()


def identify(model, texts):
    columns = Identifier(model, DEFAULTS.count_as).identify(pa.array(texts, pa.large_string()))
    return {name: np.array(column.to_pylist()) for name, column in columns.items()}


def texts_of(name, *languages):
    return [row["text"] for row in read_set(name) if not languages or normalise(row["lang"]) in languages]


def percent(flags):
    return f"{100 * np.mean(flags):.1f}%"


def kept_as(found, language):
    return (found["language"] == language) & (found["language_score"] >= DEFAULTS.min_score)


def agreement(model):
    rows = []
    for name, records in {name: read_set(name) for name in ("web_pages", "zhwiki")}.items():
        ours, theirs = identify(model, [record["text"] for record in records]), run_datatrove(records)["labels"]
        same = ours["language"] == [label["language"] for label in theirs]
        limit = DEFAULTS.min_score
        same_side = (ours["language_score"] >= limit) == [label["language_score"] >= limit for label in theirs]
        for kind, chosen in (("not short", ~ours["language_short"]), ("short", ours["language_short"])):
            count = f"{same[chosen].sum():,} of {chosen.sum():,}"
            rows.append([name, kind, count, percent(same[chosen]), percent(same_side[chosen])])
    print_table("Agreement with datatrove", ["set", "documents", "same label", "", "same side of 0.65"], rows)


def recall(model):
    english = texts_of("web_hplt", "en")
    sets = {
        "web_hplt, English": ("en", english),
        "the same in capitals": ("en", [text.upper() for text in english]),
        "web_hplt, Mandarin": ("zh", texts_of("web_hplt", "zh")),
        "web_hplt, labelled Cantonese": ("zh", texts_of("web_hplt", "yue")),
        "zhwiki_passages, first 30 characters": ("zh", [text[:30] for text in texts_of("zhwiki_passages")]),
        "web_hplt, Japanese": ("ja", texts_of("web_hplt", "ja")),
    }
    rows = []
    for name, (language, texts) in sets.items():
        labels, scores = model.top(pa.array(texts))
        bare = kept_as({"language": np.array(labels), "language_score": scores}, language)
        rows.append([name, len(texts), language, percent(kept_as(identify(model, texts), language)), percent(bare)])
    print_table("Kept under the right label", ["set", "documents", "label", "corpusmill", "the bare model"], rows)


def mixtures(model):
    english = [text.encode() for text in texts_of("enwiki") if len(text) > 3000][:300]
    others = {language: texts_of("web_hplt", language) for language in ("zh", "de", "ru")}
    rows = []
    for language, texts in others.items():
        rows.append([f"en and {language}"])
        for share in (0, 0.3, 0.5, 0.7, 1):
            mixed = [
                (first[: int(1000 * (1 - share))] + b"\n" + second.encode()[: int(1000 * share)]).decode(
                    errors="ignore"
                )
                for first, second in zip(english, (text for text in texts if len(text.encode()) >= 1000), strict=False)
            ]
            rows[-1].append(percent(identify(model, mixed)["language_mixed"]))
    print_table("Flagged as mixed, by the second language's share", ["texts", "0%", "30%", "50%", "70%", "100%"], rows)


def fitted():
    languages = ("en", "zh", "de", "ja")
    model = fit_model(
        {name: " ".join(text[:250] for text in texts_of("langid_handbook", name)[:30]) for name in languages}
    )
    rows = []
    for language in (*languages, "fr", "es", "ru", "ko"):
        found = identify(model, texts_of("web_hplt", language))
        wrong = sum(kept_as(found, other) for other in languages if other != language)
        rows.append(
            [language, percent(kept_as(found, language)) if language in languages else "not fitted", percent(wrong)]
        )
    header = ["language", "kept under its label", "kept under another"]
    print_table("A model fitted on 30 paragraphs of 250 characters a language, on web_hplt", header, rows)


def main():
    model = fasttext.load(Blob.of(language_model()), "language.model")
    agreement(model)
    recall(model)
    mixtures(model)
    fitted()


if __name__ == "__main__":
    main()
