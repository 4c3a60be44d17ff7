"""The work of the `heuristics` stage."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.contract.reporting import all_passed_on
from corpusmill.contract.stage import Job
from corpusmill.contract.tables import Mask, in_languages, read_text, scatter, write_table
from corpusmill.filters.heuristics.limits import LineRule
from corpusmill.filters.heuristics.line_rules import lines_to_cut
from corpusmill.filters.heuristics.measure import measure
from corpusmill.filters.heuristics.stage import Scoring
from corpusmill.text.spans import cut


def score(job: Job[Scoring], out: Path) -> dict[str, int]:
    texts = read_text(job)
    wanted = in_languages(job, texts, job.settings.languages)
    spans, by_rule = lines_to_cut(texts, _subject_to_cuts(job, texts, wanted))
    flags = {rule: found.astype(np.float32) for rule, found in by_rule.items()}
    write_table(out / "lines.parquet", {"row": spans.rows, "start": spans.starts, "end": spans.ends, **flags})
    texts = cut(texts, spans)
    scores = measure(texts if wanted.all() else texts.filter(wanted))
    write_table(out / "scores.parquet", {f"heuristics_{name}": scatter(scores[name], wanted) for name in scores})
    return all_passed_on(int(wanted.sum()))


def _subject_to_cuts(job: Job[Scoring], texts: pa.Array, wanted: Mask) -> dict[LineRule, Mask]:
    subject = {rule: wanted.copy() for rule in job.settings.cut_lines}
    for language, rules in job.settings.own_cut_lines.items():
        rows = in_languages(job, texts, [language])
        for rule in (*subject, *rules):
            subject.setdefault(rule, np.zeros_like(wanted))[rows] = rule in rules
    return subject
