import json
import logging
import math
from pathlib import Path

import pytest
import torch

from corpusmill.cli.generate import generate
from corpusmill.cli.trace import trace
from corpusmill.contract.stage import Output
from corpusmill.errors import GateFailed, InputError
from corpusmill.training import job, trainer
from corpusmill.training.checkpoint import Checkpoint, Progress
from corpusmill.training.model import GPT
from tests.support import Project, real_records
from tests.tokens.support import Packed, stories

QUICK = {"layers": 1, "width": 32, "context": 32, "tokens": 20_000, "learning_rate": 0.01}


def model_files(outcome):
    return {blob.name: blob for blob in outcome.run.blobs(Output("train"))}


def new_project(folder):
    project = Project(folder)
    project.write("data/a.jsonl", stories(100))
    return project


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return new_project(tmp_path_factory.mktemp("trained")).run(gated=True, tokenize={}, train=QUICK)


def test_the_model_learns_and_is_published(trained):
    report = trained.stage("train").reports["train"]
    curve = report["charts"][0]["series"]["training"]
    assert trained.stage("gate_model").published == "test/model-1"
    assert trained.stage("gate_model").measurements["bits_per_byte_over_unigram"] < 0.6
    assert curve[-1] < curve[0] / 2
    assert report["sample"]
    assert report["validation_loss"] == pytest.approx(1.91, abs=0.02), "the output changed: raise the step's revision"


def test_bits_per_byte_are_the_models_on_the_validation_text(trained):
    files, packed = model_files(trained), Packed(trained)
    model = GPT.load(files["config.json"].path, files["model.safetensors"].path)
    stream = torch.tensor([packed.end, *(token for ids in packed.megatron("val") for token in ids)])
    nats = 0.0
    for start in range(0, len(stream) - 1, 32):
        window = stream[start : start + 33]
        logits = model(window[None, :-1])[0] @ model.embed_tokens.weight.T
        nats += torch.nn.functional.cross_entropy(logits, window[1:], reduction="sum").item()
    expected = nats / math.log(2) / len("".join(packed.texts("val")).encode())
    assert trained.stage("train").reports["train"]["bits_per_byte"] == pytest.approx(expected, rel=1e-4)


def test_an_interrupted_run_resumes_to_the_same_bytes(trained, tmp_path, monkeypatch, caplog):
    project, step, taken = new_project(tmp_path), trainer.Trainer.step, []

    def step_or_die(self, number):
        taken.append(number)
        if len(taken) == 31:
            raise KeyboardInterrupt
        return step(self, number)

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(trainer.Trainer, "step", step_or_die)
    with pytest.raises(KeyboardInterrupt):
        project.run(tokenize={}, train=QUICK)
    with caplog.at_level(logging.INFO, "corpusmill"):
        resumed = project.run(tokenize={}, train=QUICK)
    assert taken == [*range(31), *range(30, 79)]
    assert "resuming after step 30" in caplog.text
    assert "step 79 of 79: loss" in caplog.text
    assert [blob.digest for blob in model_files(resumed).values()] == [b.digest for b in model_files(trained).values()]


def test_a_checkpoint_refuses_other_data_and_settings(tmp_path):
    model = torch.nn.Linear(2, 2)
    optimizer, path = torch.optim.AdamW(model.parameters()), tmp_path / "checkpoint.safetensors"
    Checkpoint(path, "monday", {"seed": 0}).save(model, optimizer, Progress(step=7))
    assert Checkpoint(path, "monday", {"seed": 0}).restore(model, optimizer).step == 7
    with pytest.raises(InputError, match="data version monday, and this run has tuesday"):
        Checkpoint(path, "tuesday", {"seed": 0}).restore(model, optimizer)
    with pytest.raises(InputError, match="settings"):
        Checkpoint(path, "monday", {"seed": 1}).restore(model, optimizer)


def test_another_format_does_not_train_again(tmp_path):
    project, train = new_project(tmp_path), QUICK | {"tokens": 1}
    project.run(tokenize={}, train=train)
    assert project.run(tokenize={"formats": ["megatron", "llmc"]}, train=train).computed == {"pack"}


def test_the_gate_stops_a_model_that_has_learnt_nothing(tmp_path):
    """The validation documents here are all Chinese, so the unigram model does worse on them than an even guess."""
    with pytest.raises(GateFailed, match="training_loss_over_unigram"):
        new_project(tmp_path).run(gated=True, tokenize={}, train=QUICK | {"learning_rate": 1e-7, "tokens": 2000})


def test_memorising_shows_as_a_gap(project):
    project.write("data/a.jsonl", stories(4, sentences=(2, 2)))
    outcome = project.run(tokenize={}, train=QUICK)
    assert json.loads(model_files(outcome)["measurements.json"].path.read_text())["validation_gap"] > 0.5


@pytest.mark.parametrize(
    ("documents", "train", "message"),
    [(1, {}, "two different documents"), (5, {"width": 30}, "multiple of twice"), (5, {"kv_heads": 3}, "kv_heads")],
)
def test_what_cannot_train_is_refused(project, documents, train, message):
    project.write("data/a.jsonl", stories(documents))
    with pytest.raises(InputError, match=message):
        project.run(tokenize={}, train=train)


def test_without_torch_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"corpusmill\[train\]"):
        new_project(tmp_path).run(tokenize={}, train={})


def test_generate_continues_a_prompt_from_a_recipe_or_a_folder(trained, capsys):
    def output(*arguments, **options):
        generate(*arguments, **options)
        return capsys.readouterr().out

    recipe, folder = trained.run.record.recipe_file, Path(trained.run.versions.location("test/model-1"))
    model, packed = GPT.load(folder / "config.json", folder / "model.safetensors"), Packed(trained)
    ids = [packed.end, *packed.tokenizer.encode("The old").ids]
    for _ in range(10):
        ids.append(int((model.embed_tokens.weight @ model(torch.tensor([ids]))[0, -1]).argmax()))
    assert output(recipe, prompt="The old", temperature=0, tokens=10) == packed.tokenizer.decode(ids) + "\n"
    assert output(recipe, "model-1", seed=3) == output(folder, seed=3) != output(recipe, seed=4)
    assert output(recipe, prompt="\x1b[2J" + "long " * 50, tokens=40).startswith("\\x1b[2Jlong ")
    for arguments, message in [((recipe, "v1"), "not a model"), ((recipe.parent,), "no config.json")]:
        with pytest.raises(InputError, match=message):
            generate(*arguments)


def test_trace_names_the_document_and_its_release(trained, capsys):
    recipe, row = trained.run.record.recipe_file, Packed(trained).table("val.documents")[1]
    trace(recipe, row["start"] + 7, "val")
    expected = f"offset 7 of the {row['tokens']} tokens of {row['uid']}, from the source data of test/v1"
    assert expected in capsys.readouterr().out
    with pytest.raises(InputError, match="test/tokens-1"):
        trace(recipe, 0, version="v1")


@pytest.mark.slow
@pytest.mark.parametrize(("english", "chinese"), [(60, 40), (0, 250)])
def test_the_defaults_pass_their_gates_on_a_little_real_text(project, english, chinese):
    texts = [record["text"][:600] for record in real_records("enwiki")[:english]]
    project.write("data/a.jsonl", texts + [r["text"][:200] for r in real_records("zhwiki_passages")[::8][:chinese]])
    assert project.run(gated=True, clean={}, tokenize={}, train={}).stage("gate_model").verdict.passed
