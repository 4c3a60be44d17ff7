"""The manual's commands. Those that can be pasted are run, and all are checked against the real options."""

import gzip
import json
import re
import shlex
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from corpusmill.cli.main import app
from corpusmill.sample import write_sample
from tests.support import Project, prose

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAM = get_command(app)
COMMANDS = PROGRAM.commands
RECIPE = {
    "name": "web",
    "sources": [{"name": "crawl", "path": "crawl/*.jsonl.gz"}],
    "language": {"fit": {"en": "reference/en.jsonl", "zh": "reference/zh.jsonl"}, "keep": ["en"], "min_score": 0},
    "perplexity": {"fit": {"en": "reference/en.jsonl"}, "keep_fraction": 0.9},
    "quality": {"fit": {"positive": "reference/en.jsonl", "negative": "spam/en.jsonl"}},
    "near_dedup": {},
    "tokenize": {"fit": {"vocab_size": 400}, "validation_fraction": 0.1},
    "train": {"layers": 1, "width": 16, "context": 32, "tokens": 10_000, "learning_rate": 0.02},
}

SYNOPSIS = re.compile(r"\[|\b(RECIPE|DIR|PATH)\b")
# These start Airflow or download a model, and have tests of their own.
NOT_RUN = re.compile(r"^corpusmill (up|demo)\b|--semantic")


def fenced_blocks(page):
    return [token.content.splitlines() for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]


def snippets(page):
    """Each line of a fenced block, and each piece of inline code."""
    inline = (child for token in MarkdownIt().parse(page.read_text()) for child in token.children or ())
    lines = [line for block in fenced_blocks(page) for line in block]
    return lines + [token.content for token in inline if token.type == "code_inline"]


def pasteable_blocks():
    for page in PAGES:
        for block in fenced_blocks(page):
            commands = [line for line in block if line.startswith("corpusmill ") and not NOT_RUN.search(line)]
            if lines := [line for line in commands if not SYNOPSIS.search(line)]:
                yield pytest.param(lines, id=f"{page.name}-{lines[0].split()[1]}")


def options_of(command):
    return {name: parameter for parameter in command.params for name in parameter.opts if name.startswith("--")}


def mistakes(snippet):
    """What the real program would refuse in a command. One that leaves out arguments is only a mention."""
    for name, rest in re.findall(r"(?:^|(?<=\s))corpusmill ([a-z]+)\b(.*)", snippet):
        if name not in COMMANDS:
            yield f"there is no command {name}"
            continue
        options = options_of(COMMANDS[name])
        yield from (f"{name} has no {word}" for word in re.findall(r"--[\w-]+", rest) if word not in options)
        words, arguments = iter(shlex.split(re.sub(r"\[[^]]*]\.*", "", rest), comments=True)), []
        for word in words:
            if not word.startswith("--"):
                arguments.append(word)
            elif word in options and not options[word].is_flag:
                next(words, None)
        places = [p.nargs for p in COMMANDS[name].params if p.param_type_name == "argument" and not p.hidden]
        if -1 not in places and len(arguments) > sum(places):
            yield f"{name} takes no {arguments[-1]}"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The files, documents and versions that the manual's examples name."""
    project = Project(tmp_path_factory.mktemp("manual"))
    folder = project.folder
    project.recipe_file = folder / "web.yaml"
    write_sample(folder)
    project.write("dump/a.jsonl", [prose(1)])
    project.write("wiki/a.jsonl", [prose(seed, 240) for seed in range(100, 104)])
    pages = [{"id": f"page-{n}", "text": prose(n, 160)} for n in range(100)]
    pages[30]["text"] = pages[29]["text"] + " The end."
    (folder / "quiz.csv").write_text(f'title\n"{pages[3]["text"][:200]}"\n')
    (folder / "graded.csv").write_text("id,label\npage-17,keep\npage-52,drop\n")
    (folder / "crawl").mkdir()
    capture = "WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 4\r\n\r\ntext\r\n\r\n"
    (folder / "crawl/a.warc.gz").write_bytes(gzip.compress(capture.encode()))

    def run(count, **options):
        (folder / "crawl/a.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, pages[:count])).encode()))
        return project.run(**RECIPE | options)

    scores = sorted(row["quality"] for row in run(60, until="release").ledger)
    run(70, until="release")
    run(80, until="release", overrides={"near_dedup.threshold": 0.9})
    run(90, until="release", overrides={"near_dedup.threshold": 0.9})
    run(100, gated=True, quality=RECIPE["quality"] | {"min_score": scores[5]})  # so that a looser one differs
    return project


@pytest.mark.parametrize("lines", list(pasteable_blocks()))
def test_a_block_runs_as_pasted(lines, cli, monkeypatch):
    monkeypatch.setattr("corpusmill.pipeline.workers._cores", lambda: 0)  # Each new worker would import PyTorch again.
    for line in lines:
        words = shlex.split(line, comments=True)
        assert cli(*words[1:]).strip(), line
        for option, written in pairwise(words):
            assert option not in ("--out", "--plot") or Path(written).stat().st_size, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_a_page_shows_exists(page):
    every_option = {name for command in (PROGRAM, *COMMANDS.values()) for name in options_of(command)} | {"--help"}
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    wrong = []
    for snippet in snippets(page):
        wrong += [f"{snippet}: {mistake}" for mistake in mistakes(snippet)]
        wrong += [option for option in re.findall(r"^--[\w-]+", snippet) if option not in every_option]
        wrong += [target for target in re.findall(r"^make ([\w-]+)", snippet) if target not in targets]
        wrong += [module for module in re.findall(r"python -m (benchmarks[\w.]*)", snippet) if not find_spec(module)]
    assert wrong == []


def test_every_command_and_option_is_in_the_manual():
    shown = "\n".join(snippet for page in PAGES for snippet in snippets(page))
    missing = [name for name in COMMANDS if f"corpusmill {name}" not in shown]
    for name, command in COMMANDS.items():
        missing += [f"{name} {option}" for option in options_of(command) if not re.search(rf"{option}(?![\w-])", shown)]
    assert missing == []


@pytest.mark.parametrize(
    ("snippet", "mistake"),
    [
        ("corpusmill build web.yaml", "there is no command build"),
        ("docker compose exec worker corpusmill gc RECIPE [--force]", "gc has no --force"),
        ("corpusmill run web.yaml --workers 2 --json v3", "run takes no v3"),
    ],
)
def test_a_wrong_command_would_be_noticed(snippet, mistake):
    assert list(mistakes(snippet)) == [mistake]
