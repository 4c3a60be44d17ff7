"""Made-up text in both scripts, and an oracle that knows nothing of hashes."""

import random
import re


def words(seed, count, language="en"):
    rng = random.Random(seed)
    if language == "zh":
        return [chr(rng.randrange(0x4E00, 0x9FA0)) for _ in range(count)]
    return ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(count)]


def join(units):
    return ("" if units and units[0] > "z" else " ").join(units)


def page(seed, count=100, language="en"):
    return join(words(seed, count, language))


def edited(units, start, count, seed):
    return [*units[:start], *words(seed, count, "zh" if units[0] > "z" else "en"), *units[start + count :]]


def shingle_set(text):
    units = re.findall(r"[一-鿿]|[a-z0-9]+", text.lower())
    return {tuple(units[i : i + 5]) for i in range(len(units) - 4)}


def jaccard(a, b):
    a, b = shingle_set(a), shingle_set(b)
    return len(a & b) / len(a | b)


def dropped(outcome):
    """For each dropped record's position, its keeper's position (None if that is outside the corpus)."""
    ledger = outcome.ledger
    places = {row["uid"]: place for place, row in enumerate(ledger)}
    return {place: places.get(row["duplicate_of"]) for place, row in enumerate(ledger) if not row["kept"]}


def report(outcome, stage):
    return outcome.stage(stage).reports[f"{stage}.report"]
