"""What a stage's `declare` function works with: the graph so far, and the corpus as it stands at that point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from corpusmill.contract.rules import Cut, Rule
from corpusmill.contract.settings import FileSet
from corpusmill.contract.stage import Inputs, Output, Stage, Step


@dataclass(frozen=True)
class Corpus:
    """Where each of the corpus's tables comes from. Each has a file per shard and, but for cuts, a row per record."""

    records: Output
    raw_text: Output
    text: Output
    """The text after cleaning and before any cut. It is empty for a record that could not be read."""
    verdicts: Output
    cuts: tuple[Output, ...] = ()
    """One for each stage that cut text, in order. Offsets are in the text as that stage saw it."""
    language: Output | None = None
    """The scores that hold the column `language`."""
    languages: tuple[str, ...] | None = None
    """The languages that the recipe keeps; None is all of them."""
    scores: tuple[Output, ...] = ()
    """All their columns reach the ledger."""
    rules: tuple[Rule | Cut, ...] = ()
    measurements: tuple[Output, ...] = ()
    """JSON objects of numbers that stages hand to `gate_corpus`."""
    masks_pii: bool = False
    """Whether personal details are masked, so that whatever shows raw text must mask it too."""

    @property
    def current_text(self) -> Inputs:
        """The inputs that `tables.read_text` needs."""
        return {"text": self.text, "cuts": self.cuts}

    def scored(self, scores: Output, rules: Sequence[Rule | Cut]) -> "Corpus":
        return replace(self, scores=(*self.scores, scores), rules=(*self.rules, *rules))


@dataclass(frozen=True)
class Examples:
    """Files that are not the corpus, such as a model's training text, read and cleaned as the corpus is."""

    steps: Sequence[Step]
    """They go first in the stage that uses the examples."""
    records: Output
    text: Output


@dataclass
class Graph:
    name: str
    """The recipe's name."""
    base: Path
    """The folder that the recipe's paths are relative to."""
    read_examples: Callable[[str, str, Sequence[FileSet]], Examples]
    """Takes a name for the steps, such as `fit_quality.positive`, the setting that errors name, and the files."""
    stages: dict[str, Stage] = field(default_factory=dict)

    def add(self, stage: Stage) -> None:
        self.stages[stage.name] = stage

    def extend(self, stage: str, step: Step) -> None:
        self.add(replace(self.stages[stage], steps=[*self.stages[stage].steps, step]))

    def identify(self, name: str, text: Output, corpus: Corpus) -> Step:
        """A step whose `scores` hold the language of other text, found just as the corpus's is."""
        steps = {step.output("scores"): step for stage in self.stages.values() for step in stage.steps}
        assert corpus.language
        return replace(steps[corpus.language], name=name, per_shard={"text": text}, counted=False)

    def needs(self) -> dict[str, list[str]]:
        """The stages that each one waits for directly: those whose output it reads, and any earlier gate or release."""
        owners = {step.name: stage.name for stage in self.stages.values() for step in stage.steps}
        ancestors: dict[str, set[str]] = {}
        needs: dict[str, list[str]] = {}
        barriers: set[str] = set()
        for name, stage in self.stages.items():
            read = {owners[given.step] for step in stage.steps for given in step.inputs() if isinstance(given, Output)}
            parents = set(ancestors) if stage.verdict or stage.publishes else (read - {name}) | barriers
            indirect = {ancestor for parent in parents for ancestor in ancestors[parent]}
            needs[name] = [earlier for earlier in ancestors if earlier in parents - indirect]
            ancestors[name] = parents | indirect
            if stage.verdict or stage.publishes:
                barriers.add(name)
        return needs


@dataclass(frozen=True)
class Product:
    """Tokens or a model, and how its gate measures it."""

    files: Output
    measuring: Sequence[Step]
    """Steps that the gate runs before it checks."""
    measurements: Output
    """One JSON object of numbers, which the gate's suite reads as the columns of one row."""
