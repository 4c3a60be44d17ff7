"""The dataset card that comes with each release. Its header tells `datasets` and the hub where the two tables are."""

import json
from typing import Any

from corpusmill.store.versions import Manifest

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

## What was dropped

| stage | reason | documents |
|---|---|---:|
{drops}

## Recipe

{recipe}
"""


def dataset_card(manifest: Manifest) -> str:
    stages: list[Any] = manifest.stages
    drops = [
        f"| {stage['name']} | {key.removeprefix('dropped:')} | {count:,} |"
        for stage in stages
        for key, count in stage["counts"].items()
        if key.startswith("dropped:")
    ]
    recipe = json.dumps(manifest.recipe, indent=2, ensure_ascii=False)
    return _CARD.format(
        name=manifest.name,
        documents=manifest.counts["documents_out"],
        megabytes=manifest.counts["text_bytes"] / 1e6,
        records=manifest.counts["records"],
        created=manifest.created,
        version=manifest.software["corpusmill"],
        drops="\n".join(drops),
        recipe="\n".join(f"    {line}" for line in recipe.split("\n")),
    )
