"""Where a recipe names no languages to keep, the check that a model could read the corpus that it scored."""

import json
from collections import Counter
from pathlib import Path

import pyarrow as pa

from corpusmill.contract.reporting import NO_SHARDS, write_summary
from corpusmill.contract.stage import Job
from corpusmill.errors import InputError
from corpusmill.filters.classifier.scripts import CHINESE, OTHER, mostly_chinese, script_of, spelled_out
from corpusmill.filters.classifier.stage import Place

_STRAYS = 0.05  # Any real corpus has a few documents in another script, such as a Chinese list of English titles.


def write_coverage(out: Path, texts: pa.Array, languages: tuple[str, ...]) -> None:
    """How many of a shard's texts are in a script that the model knows, and how many in each other."""
    chinese, known = int(mostly_chinese(texts).sum()), set(map(script_of, languages))
    counts: Counter[str] = Counter()
    for script, count in ((CHINESE, chinese), (OTHER, len(texts) - chinese)):
        counts["known" if script in known else script] += count
    (out / "coverage.json").write_text(json.dumps(counts))


def check_coverage(job: Job[Place], out: Path) -> dict[str, int]:
    counts: Counter[str] = sum((Counter(json.loads(path.read_bytes())) for path in job.paths("coverage")), Counter())
    total, setting = counts.total(), job.settings.setting
    del counts["known"]
    if not counts:
        return NO_SHARDS
    scripts = " or ".join(map(spelled_out, counts))
    finding = f"{setting}: {counts.total():,} of {total:,} documents are {scripts} text, which the model does not know."
    advice = (
        "Give it a model or examples that cover them, or add `language` with `keep`, "
        f"and list under `{setting}.skip` any language to let through unscored."
    )
    if counts.total() > _STRAYS * total:
        raise InputError(f"{finding} {advice}")
    write_summary(out, f"{finding} Their scores mean little. {advice}")
    return NO_SHARDS
