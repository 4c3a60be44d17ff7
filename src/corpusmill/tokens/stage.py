"""The `fit_tokenizer`, `tokenize` and `pack` stages."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from corpusmill.contract.graph import Graph, Product
from corpusmill.contract.settings import FileSet, OneOrMore, Section
from corpusmill.contract.stage import ModelFile, Output, Stage, Step

_PACKAGE = "corpusmill.tokens"


class BpeFit(Section):
    """A byte-level BPE. A bare number stands for `vocab_size`, and a bare path for `files`."""

    vocab_size: int = Field(8192, ge=257, le=1 << 20)
    """The most tokens that it may have. A small corpus gives fewer."""
    files: OneOrMore[FileSet] | None = None
    """Fit on these in place of the training split, so that a refresh keeps the ids."""
    sample_megabytes: float = Field(20, gt=0, le=2000)
    """How much of the text to fit on."""

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, given: Any) -> Any:
        if isinstance(given, str | list):
            return {"files": given}
        return {} if given is True else {"vocab_size": given} if isinstance(given, int) else given


class Mix(Section):
    """What the training split is made of. Validation is left as it is."""

    by: Literal["source", "language"] = "source"
    """What the weights are for."""
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """The relative share of the tokens for each source or language. With none, they keep their own shares."""
    tokens: int | None = Field(None, ge=1)
    """The token budget. By default it is the largest that repeats nothing."""
    max_epochs: float = Field(20, ge=1, le=1000)
    """A mix that would repeat anything more often than this is refused."""

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights and not any(self.weights.values()):
            raise ValueError("every weight is 0")
        return self


class PackSettings(Section):
    formats: OneOrMore[Literal["megatron", "nanogpt", "llmc", "sequences"]] = ("megatron",)
    """The layouts to write."""
    validation_fraction: float = Field(0.05, gt=0, le=0.5)
    """The share of the documents that is held out, by a hash of their text."""
    seed: int = 0
    """Seeds the shuffle and the mix, but not the split."""
    mix: Mix | None = None
    """Weights by source or language, and a token budget."""
    sequence_length: int = Field(2048, ge=2, le=1 << 24)
    """Tokens in each row of the format `sequences`."""
    packing: Literal["concatenate", "best_fit"] = "concatenate"
    """How `sequences` are filled: `concatenate` cuts documents and does not pad; `best_fit` pads and cuts less."""


class TokenizeSettings(PackSettings):
    tokenizer: str = Field("char", min_length=1)
    """`char`, or a tokenizer.json by path, URL or Hugging Face name."""
    fit: BpeFit | None = None
    """Fit a byte-level BPE in place of `tokenizer`."""
    max_characters: int = Field(65_000, ge=1)
    """The size of `char`'s alphabet. Rarer characters become the unknown token."""
    end_token: str | None = Field(None, min_length=1)
    """The token that follows each document. By default it is found by its usual names."""

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.fit and self.tokenizer != "char":
            raise ValueError("give either `tokenizer` or `fit`")
        if "sequences" not in self.formats and (self.packing, self.sequence_length) != ("concatenate", 2048):
            raise ValueError("`packing` and `sequence_length` are for the format `sequences`, so add it to `formats`")
        return self


@dataclass(frozen=True)
class BpeSample:
    megabytes: float
    validation_fraction: float | None
    """None where the text is not the corpus, and so has no validation split."""


def declare(settings: TokenizeSettings, documents: Output, graph: Graph) -> Product:
    return declare_packing(settings, declare_tokenizer(settings, documents, graph), documents, graph)


def declare_packing(settings: TokenizeSettings, given: ModelFile | Output, documents: Output, graph: Graph) -> Product:
    describe = f"{_PACKAGE}.vocabulary:describe"
    vocabulary = Step("tokenize.vocabulary", describe, 1, settings.end_token, shared={"tokenizer": given})
    tokenizer = {name: vocabulary.output(name) for name in ("tokenizer", "vocabulary")}
    tokenize = Step("tokenize", f"{_PACKAGE}.shards:tokenize_shard", 2, None, {"documents": documents}, tokenizer)
    graph.add(Stage("tokenize", "Turns each document into token ids, and one end token.", [vocabulary, tokenize]))
    packing = PackSettings(**{field: getattr(settings, field) for field in PackSettings.model_fields})
    shards = {name: tokenize.output(name) for name in ("rows", "ids")}
    pack = Step("pack", f"{_PACKAGE}.pack:pack", 3, packing, shared=shards | tokenizer)
    doc = "Splits the documents into training and validation, mixes and shuffles them, and writes the trainers' files."
    graph.add(Stage("pack", doc, [pack]))
    measured = {"packed": pack.output(), "documents": documents}
    measure = Step("gate_tokens.measure", f"{_PACKAGE}.measure:measure", 2, shared=measured)
    return Product(pack.output(), [measure], measure.output("measurements"))


def declare_tokenizer(settings: TokenizeSettings, documents: Output, graph: Graph) -> ModelFile | Output:
    if settings.tokenizer != "char":
        return ModelFile(settings.tokenizer, "tokenize.tokenizer", "tokenizer.json")
    steps = _bpe_steps(settings, settings.fit, documents, graph) if settings.fit else _char_steps(settings, documents)
    graph.add(Stage("fit_tokenizer", "Builds the tokenizer's vocabulary.", steps))
    return steps[-1].output("tokenizer")


def _char_steps(settings: TokenizeSettings, documents: Output) -> list[Step]:
    count = Step("fit_tokenizer.count", f"{_PACKAGE}.characters:count_shard", 1, per_shard={"documents": documents})
    counts = {"counts": count.output("counts")}
    return [count, Step("fit_tokenizer.char", f"{_PACKAGE}.characters:fit", 1, settings.max_characters, shared=counts)]


def _bpe_steps(settings: TokenizeSettings, fit: BpeFit, documents: Output, graph: Graph) -> list[Step]:
    examples = graph.read_examples("fit_tokenizer.files", "tokenize.fit.files", fit.files) if fit.files else None
    sample = Step(
        "fit_tokenizer.sample",
        f"{_PACKAGE}.bpe:sample",
        1,
        BpeSample(fit.sample_megabytes, None if examples else settings.validation_fraction),
        shared={"texts": examples.text if examples else documents},
    )
    bpe = Step("fit_tokenizer.bpe", f"{_PACKAGE}.bpe:fit", 1, fit.vocab_size, shared={"sample": sample.output()})
    return [*(examples.steps if examples else ()), sample, bpe]
