"""The dataset card that comes with each release. Its header tells `datasets` and the hub where the two tables are."""

import json
import textwrap
from collections.abc import Iterator, Sequence

from corpusmill.gates.drift.stage import PROFILE, Profile
from corpusmill.pipeline.results import StageSummary
from corpusmill.store.versions import Manifest
from corpusmill.text.display import visible

_CARD = """\
---
pretty_name: "{name}"
configs:
  - config_name: documents
    default: true
    data_files: "documents/*.parquet"
  - config_name: ledger
    data_files: "ledger/*.parquet"
---

# {name}

{documents:,} documents ({megabytes:,.1f} MB of text), kept out of {records:,} records. Made on {created:%Y-%m-%d} with
corpusmill {version}. `documents/` holds the text. `ledger/` has a row for every record, which says whether it was kept
and, if not, why. The text keeps the licences of its sources.
"""


def dataset_card(manifest: Manifest) -> str:
    top = _CARD.format(
        name=manifest.name,
        documents=manifest.counts["documents_out"],
        megabytes=manifest.counts["text_bytes"] / 1e6,
        records=manifest.counts["records"],
        created=manifest.created,
        version=manifest.software["corpusmill"],
    )
    return top + "".join(f"\n## {title}\n\n{body}\n" for title, body in _sections(manifest) if body)


def _sections(manifest: Manifest) -> Iterator[tuple[str, str]]:
    stages = [StageSummary.model_validate(stage) for stage in manifest.stages]
    for profile in (Profile.model_validate(stage.reports[PROFILE]) for stage in stages if PROFILE in stage.reports):
        sources = [(name, profile.records[name], kept) for name, kept in profile.kept.items()]
        yield "Sources", _table(("source", "records", "documents"), sources)
        if "language" in manifest.recipe:
            languages = sorted(profile.languages.items(), key=lambda item: -item[1])
            yield "Languages", _table(("language", "documents"), languages)
    drops = [(stage.name, reason, count) for stage in stages for reason, count in stage.drops.items()]
    yield "What was dropped", _table(("stage", "reason", "documents"), drops)
    yield (
        "Decisions",
        _verbatim("\n".join(visible(f"{one.of}, by {one.by}: {one.reason}") for one in manifest.approvals)),
    )
    yield "Recipe", _verbatim(json.dumps(manifest.recipe, indent=2, ensure_ascii=False))


def _table(header: Sequence[str], rows: Sequence[Sequence[str | int]]) -> str:
    if not rows:
        return ""
    rule = ["---:" if isinstance(cell, int) else "---" for cell in rows[0]]
    cells = ([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in (header, rule, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _verbatim(text: str) -> str:
    return textwrap.indent(text, "    ")
