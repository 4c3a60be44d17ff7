"""Ablations: the same model, tokenizer and token budget on variants of a recipe, over several seeds."""

import json
import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue

from corpusmill.contract.settings import FileSet
from corpusmill.contract.stage import ModelFile, Output, Stage, Step
from corpusmill.errors import InputError
from corpusmill.pipeline.engine import Progress, run_stage
from corpusmill.pipeline.graph import CURATION
from corpusmill.pipeline.results import RunOptions, RunRecord, StageResult
from corpusmill.pipeline.run import Run
from corpusmill.pipeline.workers import Workers
from corpusmill.recipe_files import parse_override, read_settings, validate
from corpusmill.store.blob import Blob
from corpusmill.tokens import stage as tokens
from corpusmill.training import stage as training
from corpusmill.training.job import require_torch

log = logging.getLogger(__name__)

Overrides = Mapping[str, Any]

BASELINE = "recipe"
RAW: Overrides = {section: {} if section == "select" else False for section in CURATION}
_HELD_OUT = "corpusmill.pipeline.held_out"


@dataclass(frozen=True)
class Ablation:
    variants: Sequence[str] = ("raw",)
    """Each is `raw`, or changes to the recipe such as `loose: quality.min_score=0.2 near_dedup=false`."""
    seeds: int = 3
    held_out: Sequence[str] = ()
    """Files to score on, relative to the recipe. By default, the recipe's own validation documents."""
    held_out_bytes: int = 200_000
    overrides: Overrides = field(default_factory=dict)
    """Changes for every variant."""


class VariantResult(BaseModel):
    name: str
    overrides: dict[str, JsonValue]
    documents: int
    train_tokens: int
    bits_per_byte: list[float]
    """One for each seed."""


class AblationResult(BaseModel):
    recipe: str
    parameters: int
    tokens_seen: int
    held_out: list[str]
    held_out_counts: dict[str, int]
    """Passages `checked`, `overlapping` and `used`, and the `text_bytes` of those used."""
    variants: list[VariantResult]
    """The recipe itself comes first."""


def ablate(
    recipe_file: Path, ablation: Ablation, workers: Workers, progress: Progress = lambda *_: None
) -> AblationResult:
    """Publishes nothing and skips the gates, which a raw variant is meant to fail. All its work is cached."""
    require_torch()
    if ablation.seeds < 2:
        raise InputError("ablate: it takes at least 2 seeds to tell a difference from noise.")
    changes = _parse_variants(ablation.variants)
    variants = [_Trial(name, recipe_file, {**ablation.overrides, **own}, workers, progress) for name, own in changes]
    common = _Trial("all variants", recipe_file, ablation.overrides, workers, progress)
    for variant in variants:
        _check_comparable(variant, common)
    common.store.create()
    with common.store.in_use():
        # Held-out files come first, so that a wrong path is found at once.
        passages = _read_passages(ablation, common) if ablation.held_out else None
        documents = [variant.curate() for variant in variants]
        for variant, own in zip(variants[1:], documents[1:], strict=True):
            if [blob.digest for blob in own] == [blob.digest for blob in documents[0]]:
                raise InputError(f"ablate: {variant.name!r} keeps just what the recipe keeps, so nothing would differ.")
        if passages is None:
            own_documents = common.given(documents[0])
            passages = _choose(own_documents, own_documents, common.tokenize.validation_fraction, ablation, common)
        apart = [_set_aside(variant, own, passages) for variant, own in zip(variants, documents, strict=True)]
        documents = [variant.blobs(step.output("documents")) for variant, step in zip(variants, apart, strict=True)]
        overlaps = [blob for v, step in zip(variants, apart, strict=True) for blob in v.blobs(step.output("overlaps"))]
        inputs = {"passages": common.given(passages), "overlaps": common.given(overlaps)}
        cleaning = Step("ablate.decontaminate", f"{_HELD_OUT}:decontaminate", 1, ablation.held_out_bytes, {}, inputs)
        held_out_counts = common.compute(cleaning).counts
        held_out = common.blobs(cleaning.output("clean"))

        tokenizer = _shared_tokenizer(common, [blob for own in documents for blob in own], held_out)
        packed = [variant.pack(own, tokenizer) for variant, own in zip(variants, documents, strict=True)]
        plans = _plans(common, variants, ablation.seeds)
        results = [
            VariantResult(
                name=variant.name,
                overrides=dict(own),
                documents=variant.counts("pack")["documents_out"],
                train_tokens=variant.counts("pack")["train_tokens"],
                bits_per_byte=_train_and_score(variant, files, plans, held_out),
            )
            for variant, files, (_, own) in zip(variants, packed, changes, strict=True)
        ]
    trained = variants[0].counts("train")
    return AblationResult(
        recipe=common.recipe.name,
        parameters=trained["parameters"] // ablation.seeds,
        tokens_seen=trained["tokens_seen"] // ablation.seeds,
        held_out=list(ablation.held_out),
        held_out_counts=held_out_counts,
        variants=results,
    )


class _Trial(Run):
    """A run that leaves no record, and whose steps may read other runs' files."""

    def __init__(self, name: str, recipe_file: Path, overrides: Overrides, workers: Workers, progress: Progress):
        recipe_file = recipe_file.absolute()
        settings = read_settings(recipe_file, overrides)
        whole = validate({**settings, "tokenize": settings.get("tokenize") or {}}, recipe_file)
        self.tokenize = whole.tokenize or tokens.TokenizeSettings()
        self.train = whole.train or training.TrainSettings()
        self.name, self.workers, self.progress = name, workers, progress
        self._given: dict[Output, Sequence[Blob]] = {}
        record = RunRecord(
            id=f"ablation-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}",
            started=datetime.now(UTC),
            recipe_file=recipe_file,
            settings={**settings, "tokenize": False, "train": False},
            options=RunOptions(),
            last_stage="release",
        )
        super().__init__(whole.open_store(recipe_file.parent), record)

    def given(self, blobs: Sequence[Blob]) -> Output:
        output = Output(f"given.{len(self._given)}")
        self._given[output] = blobs
        return output

    def compute(self, *steps: Step) -> StageResult:
        self.pipeline.graph.add(Stage(steps[-1].name, "", steps))
        return self.run(steps[-1].name)

    def run(self, stage: str) -> StageResult:
        log.info("%s: %s", self.name, stage)
        self.__dict__.pop("_stage_of_step", None)  # The graph may have grown.
        return run_stage(self, stage, self.workers, self.progress)

    def counts(self, stage: str) -> dict[str, int]:
        return self._results[stage].counts

    def curate(self) -> list[Blob]:
        release = self.stages["release"]
        assert release.publishes
        self.pipeline.graph.add(replace(release, publishes=None))
        for name in [name for name, stage in self.stages.items() if not stage.verdict]:
            self.run(name)
        if not self.counts("release")["documents_out"]:
            raise InputError(f"ablate: {self.name!r} keeps no document.")
        return self.blobs(release.publishes.folders["documents"])

    def pack(self, documents: Sequence[Blob], tokenizer: ModelFile | list[Blob]) -> Output:
        settings = self.tokenize.model_copy(update={"formats": ("megatron",)})
        given = tokenizer if isinstance(tokenizer, ModelFile) else self.given(tokenizer)
        packed = tokens.declare_packing(settings, given, self.given(documents), self.pipeline.graph)
        self.run("tokenize")
        self.run("pack")
        return packed.files

    def labelled_blobs(self, output: Output) -> Iterator[tuple[str, Blob]]:
        given = self._given.get(output)
        return super().labelled_blobs(output) if given is None else (("", blob) for blob in given)

    def save(self, result: StageResult) -> None:
        """A record would make this the run that `report` and `explain` show."""

    def earlier_result(self, stage: str) -> None:
        return None


def _parse_variants(specifications: Sequence[str]) -> list[tuple[str, Overrides]]:
    variants: dict[str, Overrides] = {BASELINE: {}}
    for specification in specifications:
        try:
            words = shlex.split(specification)
        except ValueError as error:
            raise InputError(f"--variant {specification}: {error}") from error
        name = words.pop(0)[:-1] if words and words[0].endswith(":") else " ".join(words)
        if not words or any(word != "raw" and "=" not in word for word in words):
            raise InputError(f"--variant {specification}: write `raw`, or changes such as 'loose: quality.min_score=0'")
        if name in variants:
            raise InputError(f"--variant {specification}: another variant is named {name!r}.")
        changes = (RAW.items() if word == "raw" else [parse_override(word)] for word in words)
        variants[name] = {key: value for change in changes for key, value in change}
    if len(variants) < 2:
        raise InputError("ablate: name a variant to compare the recipe with.")
    return list(variants.items())


def _check_comparable(variant: _Trial, common: _Trial) -> None:
    same_tokens = variant.tokenize.model_dump(exclude={"mix"}) == common.tokenize.model_dump(exclude={"mix"})
    if not (same_tokens and variant.train == common.train):
        raise InputError(
            f"ablate: {variant.name!r} changes `train` or `tokenize`, where only `tokenize.mix` may differ. "
            "Use --set to change them for every variant."
        )


def _read_passages(ablation: Ablation, common: _Trial) -> list[Blob]:
    files = [FileSet(path=path) for path in ablation.held_out]
    examples = common.pipeline.graph.read_examples("ablate.held_out", "--held-out", files)
    common.compute(*examples.steps)
    return _choose(examples.text, examples.records, 1, ablation, common)


def _choose(text: Output, uids: Output, share: float, ablation: Ablation, common: _Trial) -> list[Blob]:
    settings = share, ablation.held_out_bytes
    step = Step("ablate.choose", f"{_HELD_OUT}:choose", 1, settings, shared={"text": text, "uids": uids})
    common.compute(step)
    return common.blobs(step.output("passages"))


def _set_aside(variant: _Trial, documents: Sequence[Blob], passages: Sequence[Blob]) -> Step:
    per_shard, shared = {"documents": variant.given(documents)}, {"passages": variant.given(passages)}
    step = Step("ablate.set_aside", f"{_HELD_OUT}:set_aside", 1, None, per_shard, shared)
    variant.compute(step)
    return step


def _shared_tokenizer(common: _Trial, documents: list[Blob], held_out: list[Blob]) -> ModelFile | list[Blob]:
    """One that is fitted sees every variant, so it favours none. An alphabet also has to spell the held-out text."""
    texts = common.given(documents if common.tokenize.fit else documents + held_out)
    tokenizer = tokens.declare_tokenizer(common.tokenize, texts, common.pipeline.graph)
    if isinstance(tokenizer, ModelFile):
        return tokenizer
    common.run("fit_tokenizer")
    return common.blobs(tokenizer)


def _plans(common: _Trial, variants: Sequence[_Trial], seeds: int) -> list[training.Plan]:
    """Unless the recipe sets a length, no variant repeats its data."""
    smallest = min(variant.counts("pack")["train_tokens"] for variant in variants)
    (vocabulary,) = variants[0].blobs(Output("pack", "vocabulary"))
    plan = common.train.plan if common.train.tokens or common.train.epochs else replace(common.train.plan, epochs=1)
    budget = plan.budget(smallest, json.loads(vocabulary.path.read_bytes())["size"])
    # Seeds are the parallelism, and the variant's own validation split is not what is scored.
    same = replace(plan, tokens=budget, epochs=None, full_length_vocabulary=None, threads=1, validation_tokens=2048)
    return [replace(same, seed=plan.seed + number) for number in range(seeds)]


def _train_and_score(
    variant: _Trial, packed: Output, plans: Sequence[training.Plan], held_out: Sequence[Blob]
) -> list[float]:
    train = training.train_step(plans, packed)
    variant.compute(train)
    models = {name: train.output(name) for name in ("config", "model", "tokenizer", "vocabulary")}
    score = Step("ablate.score", f"{_HELD_OUT}:score", 1, None, models, {"passages": variant.given(held_out)})
    variant.compute(score)
    return [json.loads(blob.path.read_bytes()) for blob in variant.blobs(score.output("score"))]
