"""The four gates. Each measures, and then runs a Great Expectations suite on its measurements."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import model_validator

from corpusmill.contract.graph import Corpus, Graph, Product
from corpusmill.contract.patterns import Pattern
from corpusmill.contract.settings import AnyNumberOf, Section, Share
from corpusmill.contract.stage import Files, Inputs, Output, Publication, Stage, Step
from corpusmill.gates.suites import GATES, Range, Suite, between, check_limit, load_suite, with_limits
from corpusmill.text.display import suggestion

DETECTORS = (
    "wiki_variant_markup",
    "wiki_markup",
    "html",
    "empty_brackets",
    "control_characters",
    "mojibake",
    "url_spam",
    "symbol_spam",
    "repetition",
    "too_short",
)
AGGREGATES = ("character_entropy", "entropy_efficiency", "compression_ratio", "duplicate_rate")
REASONS = Output("gate_corpus.reasons", "verdicts")

_WORK = "corpusmill.gates"
# These are checked only where the recipe gives a limit. A bare number replaces the bound that stands here.
_UNLIMITED = {
    "bytes": between("bytes", min_value=0),
    "share_kept": between("share_kept", min_value=0, unit="share"),
    "character_entropy": between("character_entropy", min_value=0),
    "entropy_efficiency": between("entropy_efficiency", min_value=0),
    "compression_ratio": between("compression_ratio"),
    "duplicate_rate": between("duplicate_rate", unit="share", advice="Remove copies with `exact_dedup: {}`."),
}
_GROUP_SHARES = ("source_share:", "language_share:")


class Detector(Pattern):
    limit: Share = 0
    """The largest share of the release's documents that may match."""


class GateSettings(Section):
    enforce: bool = True
    """With false, a failed gate only reports, and the run makes a candidate."""
    limits: dict[str, float | Range] = {}  # noqa: RUF012 (pydantic copies defaults)
    """New limits, by measurement: a number in place of the default, or `{min, max}`."""
    detectors: tuple[Detector, ...] = ()
    """Patterns to count beside the built-in detectors."""

    suites: AnyNumberOf[str] = ()
    """Your own Great Expectations suites for `gate_corpus`, as paths to JSON files."""

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if not (self.limits or self.detectors):
            return self
        known = {name: expectation for gate in GATES for name, expectation in load_suite(gate).items()} | _UNLIMITED
        for detector in self.detectors:
            if detector.name in known:
                raise ValueError(f"detectors: the name {detector.name!r} is taken")
            known[detector.name] = between(detector.name, unit="share")
        for name, limit in self.limits.items():
            if name.startswith(_GROUP_SHARES):
                if not isinstance(limit, Range):
                    raise ValueError(f"limits.{name}: say which way, as {{min: {limit}}} or {{max: {limit}}}")
                known[name] = between(name, unit="share")
            elif name not in known:
                raise ValueError(f"limits: nothing is measured as {name!r}. {suggestion(name, list(known))}")
            check_limit(with_limits(known, {name: limit})[name])
        return self


@dataclass(frozen=True)
class Surveying:
    detectors: tuple[str, ...]
    languages: tuple[str, ...]
    """Those that the recipe keeps: each has a share, even where that is 0."""
    cleaned: bool
    masks_pii: bool


@dataclass(frozen=True)
class Checking:
    gate: str
    suite: Suite


def declare_input_gate(settings: GateSettings, file_counts: Output, graph: Graph) -> None:
    observe = Step("gate_input.observe", f"{_WORK}.files:observe_files", 3, shared={"files": file_counts})
    suite = with_limits(load_suite("gate_input"), settings.limits)
    check = _check("gate_input", suite, {"observations": observe.output("observations")})
    doc = "Stops the run if a file is too damaged to trust, or a source yields nothing."
    graph.add(Stage("gate_input", doc, [observe, check], verdict=check.output("verdict")))


def declare_corpus_gate(settings: GateSettings, corpus: Corpus, graph: Graph) -> None:
    steps = survey_steps(settings, corpus)
    observations = steps[-1].output("observations")
    inputs: Inputs = {"observations": observations, "measurements": corpus.measurements}
    if settings.suites:
        tables = {"records": corpus.records, "language": corpus.language, "verdicts": corpus.verdicts}
        share = Step("gate_corpus.share", f"{_WORK}.documents:choose_share", 1, shared={"observations": observations})
        per_shard, shared = {**corpus.current_text, **tables}, {"share": share.output("share")}
        steps += share, Step("gate_corpus.documents", f"{_WORK}.documents:sample_documents", 2, None, per_shard, shared)
        suites = [Files(path, "gates.suites") for path in settings.suites]
        inputs = {**inputs, "suites": suites, "documents": steps[-1].output("documents")}
    check = _check("gate_corpus", corpus_suite(settings, cleaned=corpus.text != corpus.raw_text), inputs)
    doc = "Runs the detectors before and after cleaning, and stops the run if the release would be over a limit."
    graph.add(Stage("gate_corpus", doc, [*steps, check], verdict=check.output("verdict")))


def declare_product_gate(
    settings: GateSettings, kind: Literal["tokens", "model"], product: Product, graph: Graph
) -> None:
    name = f"gate_{kind}"
    check = _check(name, with_limits(load_suite(name), settings.limits), {"measurements": product.measurements})
    doc = f"Checks the {kind}, and publishes a numbered version if all is well."
    publication = Publication(kind, {"": product.files})
    graph.add(Stage(name, doc, [*product.measuring, check], verdict=check.output("verdict"), publishes=publication))


def survey_steps(settings: GateSettings, corpus: Corpus) -> list[Step]:
    """The last one writes `survey.json`."""
    patterns = {detector.name: detector.pattern for detector in settings.detectors}
    cleaned = corpus.text != corpus.raw_text
    scans: dict[str, Step] = {}

    def scan(view: str, inputs: Inputs) -> None:
        work = f"{_WORK}.findings:find_in_{view}"
        scans[view] = Step(f"gate_corpus.{view}", work, 2, patterns, {**inputs, "records": corpus.records})

    scan("raw", {"text": corpus.raw_text})
    if cleaned:
        scan("cleaned", {"text": corpus.text, "raw": scans["raw"].output("findings")})
    if corpus.cuts:
        scan("cut", corpus.current_text)
    findings = {view: step.output("findings") for view, step in scans.items()}
    reasons = Step(REASONS.step, f"{_WORK}.tally:copy_reasons", 1, per_shard={"verdicts": corpus.verdicts})
    labels = {"records": corpus.records, "language": corpus.language, "verdicts": REASONS}
    tally = Step("gate_corpus.tally", f"{_WORK}.tally:tally", 3, per_shard=findings | labels)
    surveying = Surveying((*DETECTORS, *patterns), corpus.languages or (), cleaned, corpus.masks_pii)
    tallies = {table: tally.output(table) for table in ("tally", "hits", "drops")}
    survey = Step("gate_corpus.survey", f"{_WORK}.survey:survey", 2, surveying, shared=tallies)
    return [*scans.values(), reasons, tally, survey]


def corpus_suite(settings: GateSettings, *, cleaned: bool) -> Suite:
    suite = load_suite("gate_corpus", cleaned=cleaned)
    advice = "Remove what it finds with a pattern under `clean.rules`."
    suite |= {detector.name: between(detector.name, unit="share", advice=advice) for detector in settings.detectors}
    for name in settings.limits:
        if name in _UNLIMITED or name.startswith(_GROUP_SHARES):
            suite[name] = _UNLIMITED.get(name) or between(name, unit="share")
    return with_limits(suite, {detector.name: detector.limit for detector in settings.detectors} | settings.limits)


def _check(gate: str, suite: Suite, inputs: Inputs) -> Step:
    return Step(gate, f"{_WORK}.checks:check", 1, Checking(gate, suite), shared=inputs)
