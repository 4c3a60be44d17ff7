import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils import parameters_to_vector

from corpusmill.training import loss
from corpusmill.training.data import Schedule, Tokens
from corpusmill.training.model import GPT, Shape
from corpusmill.training.stage import PRESETS, TrainSettings
from corpusmill.training.trainer import Trainer


@pytest.fixture
def model():
    """With weights large enough for attention and positions to matter."""
    model = GPT(Shape(50, 2, 32, 4, 2, 12, 0))
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.3, generator=generator)
    return model


TOKENS = torch.randint(50, (3, 12), generator=torch.Generator().manual_seed(1))


def test_the_loss_and_its_gradients_are_cross_entropys(model, monkeypatch):
    monkeypatch.setattr(loss, "_CPU_ROWS", 7)
    logits = model(TOKENS[:, :-1]) @ model.embed_tokens.weight.T
    expected, found = torch.nn.functional.cross_entropy(logits.transpose(1, 2), TOKENS[:, 1:]), model.loss(TOKENS)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(3 * value, model.parameters()) for value in (found, expected)))


def test_bfloat16_gives_nearly_the_same_loss_and_gradient(model):
    expected = model.loss(TOKENS)
    with torch.autocast("cpu", torch.bfloat16):
        found = model.loss(TOKENS)
    gradients = (parameters_to_vector(torch.autograd.grad(value, model.parameters())) for value in (found, expected))
    assert found.item() != expected.item() == pytest.approx(found.item(), rel=0.02)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.999


def test_a_batch_in_several_passes_takes_the_same_step(tmp_path):
    np.random.default_rng(0).integers(50, size=1000, dtype="uint16").tofile(tmp_path / "train.bin")
    tokens = Tokens(tmp_path / "train.bin", "uint16", 0, 1000, 1000)
    whole, split = (Trainer(TrainSettings(layers=1, context=8, device="cpu").plan, 50, tokens, tokens) for _ in "ab")
    split.pass_rows = 3
    for number in range(3):
        assert split.step(number) == pytest.approx(whole.step(number))
    torch.testing.assert_close(split.model.state_dict(), whole.model.state_dict())


def test_a_wide_model_starts_by_guessing_evenly():
    assert GPT(Shape(50, 1, 1536, 12, 4, 12, 0)).loss(TOKENS).item() == pytest.approx(np.log(50), rel=0.1)


def test_one_token_at_a_time_equals_the_whole_window(model):
    caches = [[] for _ in model.layers]
    steps = [model(TOKENS[:, :5], caches), *(model(TOKENS[:, i : i + 1], caches) for i in range(5, 12))]
    torch.testing.assert_close(torch.cat(steps, 1), model(TOKENS))


@pytest.mark.slow
def test_transformers_loads_the_model_as_a_llama(model, tmp_path):
    transformers = pytest.importorskip("transformers")
    model.save(tmp_path, {})
    llama = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    torch.testing.assert_close(llama(TOKENS).logits, model(TOKENS) @ model.embed_tokens.weight.T)


def test_the_small_preset_has_8m_parameters_with_a_chinese_alphabet():
    plan = PRESETS["small"]
    model = GPT(Shape(14_000, plan.layers, plan.width, plan.heads, plan.kv_heads, plan.context, 0))
    assert (plan.layers, plan.width) == (6, 256)
    assert sum(weight.numel() for weight in model.parameters()) == pytest.approx(8e6, rel=0.02)


@pytest.mark.parametrize(
    ("settings", "train_tokens", "vocabulary", "budget"),
    [
        ({}, 1000, 100, 4000),
        ({}, 10**9, 100, 250_000),
        ({}, 10**9, 50_000, 50_000),
        ({"tokens": 10**6}, 1000, 50_000, 10**6),
        ({"epochs": 2}, 10**9, 100, 2 * 10**9),
        ({"epochs": 2, "tokens": 5000}, 1000, 100, 2000),
    ],
)
def test_the_token_budget(settings, train_tokens, vocabulary, budget):
    assert TrainSettings(**settings).plan.budget(train_tokens, vocabulary) == budget


@given(st.integers(16, 300), st.integers(2, 16), st.integers(0, 5))
def test_each_epoch_covers_the_stream_from_any_position(tokens, length, seed):
    per_epoch = tokens // length
    starts = Schedule(tokens, length, 3 * per_epoch, seed).starts(0, 3 * per_epoch)
    assert Schedule(tokens, length, 3 * per_epoch, seed).starts(per_epoch + 1, 1) == [starts[per_epoch + 1]]
    for epoch in np.reshape(starts, (3, per_epoch)):
        covered = {position for start in epoch for position in range(start, start + length)}
        assert covered <= set(range(tokens))
        assert len(covered) > tokens - 2 * length


@given(st.integers(1, 100), st.integers(2, 16))
def test_validation_predicts_every_token_once(tmp_path_factory, count, length):
    path = tmp_path_factory.getbasetemp() / "val.bin"
    np.arange(1, count + 1, dtype="uint16").tofile(path)
    batches = list(Tokens(path, "uint16", 0, count, count).spread(count, length, 3))
    assert np.concatenate([batch[:, 1:].ravel() for batch in batches]).tolist() == list(range(1, count + 1))
    assert all((np.diff(batch) == 1).all() for batch in batches)
