"""The `train` stage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from corpusmill.contract.graph import Graph, Product
from corpusmill.contract.settings import Section
from corpusmill.contract.stage import Output, Stage, Step


@dataclass(frozen=True)
class Plan:
    """A preset with the recipe's changes. `TrainSettings` describes the fields."""

    layers: int
    width: int
    heads: int
    kv_heads: int
    context: int
    batch_size: int
    learning_rate: float
    tokens: int
    validation_tokens: int
    epochs: float | None = 4
    full_length_vocabulary: int | None = None
    """A larger vocabulary gets fewer tokens in proportion, which keeps the run about as quick."""
    weight_decay: float = 0.1
    seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    threads: int | None = None

    def budget(self, train_tokens: int, vocabulary_size: int) -> int:
        """How many tokens to train on."""
        share = min(max((self.full_length_vocabulary or vocabulary_size) / vocabulary_size, 0.1), 1)
        return math.ceil(min(self.tokens * share, (self.epochs or math.inf) * train_tokens))


PRESETS = {
    "tiny": Plan(2, 64, 4, 2, 64, 8, 4e-3, 250_000, 16_384, full_length_vocabulary=10_000),
    "mini": Plan(4, 128, 4, 2, 128, 16, 3e-3, 4_000_000, 65_536),
    "small": Plan(6, 256, 4, 2, 256, 16, 1.5e-3, 160_000_000, 262_144),
    "base": Plan(12, 768, 12, 4, 1024, 32, 6e-4, 2_000_000_000, 1_048_576),
}


class TrainSettings(Section):
    preset: Literal["tiny", "mini", "small", "base"] = "tiny"
    """Layers x width: 2 x 64, 4 x 128, 6 x 256 or 12 x 768. It gives every other setting its default."""
    layers: int | None = Field(None, ge=1, le=128)
    """Decoder blocks."""
    width: int | None = Field(None, ge=8, le=8192)
    """The size of the hidden state."""
    heads: int | None = Field(None, ge=1)
    """Query heads."""
    kv_heads: int | None = Field(None, ge=1)
    """Key and value heads, each shared by a group of query heads."""
    context: int | None = Field(None, ge=2, le=1 << 16)
    """Tokens in each training window."""
    batch_size: int | None = Field(None, ge=1, le=1 << 16)
    """Windows in each step."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """The peak rate."""
    weight_decay: float | None = Field(None, ge=0, le=10)
    """AdamW's, on matrices."""
    tokens: int | None = Field(None, ge=1)
    """How many tokens to train on. By default, the preset's number or 4 epochs, whichever is less."""
    epochs: float | None = Field(None, gt=0)
    """The most passes over the training split."""
    validation_tokens: int | None = Field(None, ge=1)
    """The most tokens that the final validation reads."""
    seed: int = Field(0, ge=0, lt=1 << 63)
    """Seeds the first weights, the order of the data and the sample."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is CUDA where it is present."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the matrix products in training. `auto` is bfloat16 from width 256, where the device has it in hardware."""
    threads: int | None = Field(None, ge=1)
    """CPU threads, which can change the weights' last bits. By default 1, or from width 256 the worker count."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        plan = self.plan
        if plan.width % (2 * plan.heads):
            raise ValueError(f"width ({plan.width}) must be a multiple of twice the heads ({plan.heads})")
        if plan.heads % plan.kv_heads:
            raise ValueError(f"heads ({plan.heads}) must be a multiple of kv_heads ({plan.kv_heads})")
        return self

    @property
    def plan(self) -> Plan:
        given = self.model_dump(include={field.name for field in fields(Plan)}, exclude_none=True)
        if self.tokens or self.epochs:  # Asking for a length lifts the preset's own limits.
            given = {"epochs": None, "tokens": 1 << 62, "full_length_vocabulary": None} | given
        return replace(PRESETS[self.preset], **given)


def declare(settings: TrainSettings, packed_files: Output, graph: Graph) -> Product:
    train = train_step([settings.plan], packed_files)
    doc = "Trains a small GPT on the packed tokens, and measures it on the validation split."
    graph.add(Stage("train", doc, [train]))
    return Product(train.output(), [], train.output("measurements"))


def train_step(plans: Sequence[Plan], packed_files: Output) -> Step:
    """A job for each plan."""
    work, split = "corpusmill.training.job:train", "corpusmill.training.job:split_by_plan"
    return Step("train", work, 2, plans, shared={"packed": packed_files}, split=split, resumable=True)
