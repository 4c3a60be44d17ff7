"""The `train` stage."""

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
    weight_decay: float = 0.1
    seed: int = 0
    device: str = "auto"


PRESETS = {
    "tiny": Plan(2, 64, 4, 2, 64, 8, 4e-3, 250_000, 16_384),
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
        if self.tokens or self.epochs:  # Asking for a length lifts the preset's limit of the other kind.
            given = {"epochs": None, "tokens": 1 << 62} | given
        return replace(PRESETS[self.preset], **given)


def declare(settings: TrainSettings, packed_files: Output, graph: Graph) -> Product:
    train = train_step("train", settings.plan, packed_files)
    graph.add(
        Stage("train", "Trains a small GPT on the packed tokens, and measures it on the validation split.", [train])
    )
    return Product(train.output(), [], train.output("measurements"))


def train_step(name: str, plan: Plan, packed_files: Output) -> Step:
    job = "corpusmill.training.job"
    return Step(name, f"{job}:train", 1, plan, shared={"packed": packed_files}, split=f"{job}:narrow", resumable=True)
