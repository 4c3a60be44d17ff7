"""The manual names every setting, and none that does not exist."""

import re
from collections import defaultdict
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel
from ruamel.yaml import YAML

from corpusmill.contract.rules import Selection
from corpusmill.contract.settings import FileSet
from corpusmill.recipe import Recipe
from corpusmill.recipe_files import validate
from corpusmill.store.versions import Manifest

DOCS = Path(__file__).parents[1] / "docs"
RECIPE_PAGE = DOCS / "recipe.md"
PAGES = sorted(DOCS.rglob("*.md"))


def fields_below(annotation):
    """The name and field of every setting in a type, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name, field
            yield from fields_below(field.annotation)
    for argument in get_args(annotation):
        yield from fields_below(argument)


def code_words(page):
    return {word for code in re.findall(r"`+([^`]+)`+", page.read_text()) for word in re.findall(r"\w+", code)}


def setting_rows(page):
    """The cells of each row in a table of settings, which is one that has defaults."""
    for table in re.findall(r"^\| (?:Key|Setting) \| Default \|.*\n.*\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE):
        yield from (row[2:].split(" |") for row in table.splitlines())


def page_of(section):
    """The page that the table of top-level keys links to."""
    meaning = next(cells[2] for cells in setting_rows(RECIPE_PAGE) if cells[0] == f"`{section}`")
    link = re.search(r"\]\(([^)#]+)", meaning)
    return DOCS / link[1] if link else RECIPE_PAGE


@pytest.mark.parametrize("section", Recipe.model_fields)
def test_every_setting_is_on_its_sections_page(section):
    shared = {*FileSet.model_fields, *Selection.model_fields} & code_words(RECIPE_PAGE)
    settings = dict(fields_below(Recipe.model_fields[section].annotation))
    assert set(settings) - code_words(page_of(section)) - shared == set()


def test_tables_hold_real_settings_with_their_real_defaults():
    wrong = []
    for page in PAGES:
        own = [field.annotation for name, field in Recipe.model_fields.items() if page_of(name) == page]
        defaults = defaultdict(list)
        for annotation in own if own and page != RECIPE_PAGE else [Recipe]:
            for name, field in fields_below(annotation):
                defaults[name].append(field.default)
        for keys, stated, *_ in setting_rows(page):
            names = [key.rpartition(".")[2] for key in re.findall(r"`([\w.<>]+)`", keys)]
            wrong += [f"{page.name}: {name} is no setting" for name in names if name not in defaults]
            plain = re.fullmatch(r" `?(true|false|\d[\d,.e-]*)`?", stated)
            actual = defaults.get(names[0], [None]) if len(names) == 1 else [None]
            if plain and all(isinstance(default, int | float) for default in actual):
                value = YAML(typ="safe").load(plain[1].replace(",", ""))
                wrong += [f"{page.name}: {names[0]} defaults to {actual}"] * (value not in actual)
    assert wrong == []


@pytest.mark.parametrize("page", [*PAGES, DOCS.parent / "README.md"], ids=lambda page: page.name)
def test_example_recipes_are_valid_and_links_lead_somewhere(page):
    text = page.read_text()
    for example in map(YAML(typ="safe", pure=True).load, re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)):
        if isinstance(example, dict) and example.keys() & Recipe.model_fields.keys():
            validate({"name": "web", "sources": [{"name": "a", "path": "a"}], "tokenize": {}} | example, page)
    assert [link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()] == []


def test_the_data_format_names_every_column_and_field(project):
    project.write("data/a.jsonl", ["text"])
    outcome = project.run()
    names = {*outcome.documents[0], *outcome.ledger[0], *Manifest.model_fields}
    assert names - code_words(DOCS / "data-format.md") == set()
