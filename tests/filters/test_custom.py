import pytest

from corpusmill.errors import InputError
from corpusmill.pipeline.thresholds import thresholds

CODE = """
def length(text, scale=1): return len(text) * scale
def lengths(texts): return [len(text) for text in texts]
def listed(text, words): return text in words.read_text().split()
def divide(text): return 1 / (len(text) - 2)
def nothing(text): return None
def short(texts): return [1]
"""


@pytest.fixture
def run(project):
    project.write("data/a.jsonl", ["a", "bb", "ccc", "dddd"])
    (project.folder / "own.py").write_text(CODE)
    return lambda function, **more: project.run(custom={"own": {"function": f"own.py:{function}", **more}})


def test_a_function_scores_and_its_limit_reruns_nothing(run):
    first = run("length", max=25, arguments={"scale": 10})
    assert first.texts == ["a", "bb"]
    assert first.ledger[2].items() >= {"reason": "custom_own", "value": 30, "limit": 25, "custom_own": 30}.items()
    assert {one.key: one.value for one in thresholds(first.run.recipe)}["custom.own.max"] == 25
    second = run("length", max=35, arguments={"scale": 10})
    assert (len(second.texts), "custom" in second.computed) == (3, False)


def test_batches_and_fractions(run):
    assert run("lengths", batch=True, keep_fraction=0.5).texts == ["ccc", "dddd"]
    assert run("lengths", batch=True, keep_fraction=0.5, best="low").texts == ["a", "bb"]


def test_a_changed_data_file_is_never_stale(run, project):
    for words, kept in [("a bb", ["ccc", "dddd"]), ("dddd", ["a", "bb", "ccc"])]:
        (project.folder / "words.txt").write_text(words)
        assert run("listed", max=0, files={"words": "words.txt"}).texts == kept


def test_an_edit_anywhere_in_a_package_scores_again(project, monkeypatch):
    project.write("data/a.jsonl", ["a", "bb"])
    package = project.folder / "site" / "theirs"
    package.mkdir(parents=True)
    (package / "rules.py").write_text("from theirs.limits import SIZE\ndef fits(text): return len(text) == SIZE")
    monkeypatch.syspath_prepend(package.parent)
    for limits, kept in [("SIZE = 1", ["a"]), ("SIZE = 1 + 1", ["bb"])]:
        (package / "limits.py").write_text(limits)
        assert project.run(workers=1, custom={"fits": {"function": "theirs.rules:fits", "min": 1}}).texts == kept


@pytest.mark.parametrize(
    ("function", "more", "message"),
    [
        ("divide", {}, r"custom.own failed on a.jsonl:2: ZeroDivisionError: .* \(own.py, line 5\)"),
        ("nothing", {}, "a.jsonl:1: .*a finite number, not None"),
        ("short", {"batch": True}, "1 numbers for 4 texts"),
        ("absent", {}, "custom.own.function: .*own.py defines no absent"),
    ],
)
def test_a_faulty_function_is_named_with_the_record(run, function, more, message):
    with pytest.raises(InputError, match=message):
        run(function, **more)


def test_a_mistyped_file_is_not_looked_for_on_the_hub(project, monkeypatch):
    project.write("data/a.jsonl", ["a"])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name: pytest.fail(f"it would run {name}"))
    with pytest.raises(InputError, match=r"custom\.own\.function: no file matches 'scr/filters/own\.py'"):
        project.run(custom={"own": {"function": "scr/filters/own.py:fits"}})


def test_a_package_that_is_not_installed(project):
    with pytest.raises(InputError, match="'nowhere' is not installed"):
        project.run(custom={"own": {"function": "nowhere.rules:fits"}})
