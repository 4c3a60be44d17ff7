"""The demo's recipe and text. A language model wrote all of it for corpusmill."""

import json
from importlib.resources import as_file, files
from pathlib import Path

from corpusmill.errors import InputError, writing_to
from corpusmill.sample.stories import LANGUAGES, stories

_STORIES = 600  # in each language


def write_sample(folder: Path) -> Path:
    """Returns the recipe. A folder that has it already is left as the user edited it."""
    recipe = folder / "demo.yaml"
    if recipe.exists():
        return recipe
    with as_file(files(__name__)) as sample:
        shipped = [*sample.glob("*/*.jsonl"), sample / recipe.name]
        contents = {folder / file.relative_to(sample): file.read_bytes() for file in shipped}
    written = {folder / f"stories/{language}.jsonl": _story_records(language) for language in LANGUAGES} | contents
    if taken := next((target for target in written if target.exists()), None):
        raise InputError(f"The demo would overwrite {taken}. Name another folder.")
    with writing_to(folder):
        for target, content in written.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
    return recipe


def _story_records(language: str) -> bytes:
    records = ({"id": f"{language}-story-{n}", "text": text} for n, text in enumerate(stories(language, _STORIES), 1))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()
