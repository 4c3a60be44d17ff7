"""The `select` stage."""

from dataclasses import dataclass, replace

from pydantic import Field

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.rules import Cut, Pareto, Ranks, Rule
from corpusmill.contract.settings import Section
from corpusmill.contract.stage import Inputs, Output, Stage, Step

_WORK = "corpusmill.filters.select"


class SelectSettings(Section):
    min_units_after_cuts: int = Field(20, ge=1)
    """Drop a document that cuts leave with fewer words, or Chinese characters, than this."""


@dataclass(frozen=True)
class CutRule:
    reason: str
    column: str | None
    max: float | None


@dataclass(frozen=True)
class Decision:
    rules: dict[str, Rule]
    """In order, under names that make a changed threshold readable in the log."""
    order: tuple[str, ...]
    min_units_after_cuts: int | None = None


def declare(settings: SelectSettings, corpus: Corpus, graph: Graph) -> Corpus:
    if not corpus.rules and not corpus.scores:
        return corpus
    rules = [rule for rule in corpus.rules if isinstance(rule, Rule)]
    cuts = [rule for rule in corpus.rules if isinstance(rule, Cut)]
    steps: list[Step] = []

    def add(step: Step, table: str) -> Output:
        steps.append(step)
        return step.output(table)

    hashes = cutoffs = cut_spans = left = None
    if any(isinstance(rule, Pareto) or (isinstance(rule, Ranks) and rule.gumbel_seed is not None) for rule in rules):
        hashes = add(Step("select.hashes", f"{_WORK}.scores:hash_texts", 1, per_shard={"text": corpus.text}), "hashes")
    tables: Inputs = {"scores": corpus.scores, "verdicts": corpus.verdicts, "hashes": hashes}
    if any(isinstance(rule, Ranks) for rule in rules):
        ranking = _decision([rule for rule in rules if isinstance(rule, Ranks) or rule.is_about_language])
        cutoffs = add(Step("select.cutoffs", f"{_WORK}.ranks:find_cutoffs", 1, ranking, shared=tables), "cutoffs")
    if cuts:
        chosen = [CutRule(cut.reason, cut.column, cut.max) for cut in cuts]
        spans: Inputs = {"spans": [cut.spans for cut in cuts], "text": corpus.text}
        cut_spans = add(Step("select.cuts", f"{_WORK}.decide:choose_cuts", 2, chosen, per_shard=spans), "cuts")
        left = steps[-1].output("left")
    decide = Step(
        "select",
        f"{_WORK}.decide:decide",
        1,
        replace(_decision(rules), min_units_after_cuts=settings.min_units_after_cuts if cuts else None),
        per_shard={**tables, "cutoffs": cutoffs, "left": left},
    )
    graph.add(Stage("select", "Applies every threshold to the stored scores, and cuts chosen spans.", [*steps, decide]))
    return replace(corpus, verdicts=decide.output("verdicts"), cuts=(cut_spans,) if cut_spans else ())


def _decision(rules: list[Rule]) -> Decision:
    named = {_rule_name(rule): rule for rule in rules}
    if len(named) != len(rules):
        raise RuntimeError("two rules have the same reason, column and languages")
    return Decision(named, tuple(named))


def _rule_name(rule: Rule) -> str:
    column = "" if rule.reason.startswith(rule.column) else f"({rule.column})"
    return f"{rule.reason}{column}[{','.join(rule.languages)}]" if rule.languages else rule.reason + column
