"""The `heuristics` stage."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pydantic import Field, model_validator

from corpusmill.contract.graph import Corpus, Graph
from corpusmill.contract.languages import ByLanguage, Language
from corpusmill.contract.rules import Bounds, Cut, Rule
from corpusmill.contract.settings import OneOrMore
from corpusmill.contract.stage import Files, Stage, Step
from corpusmill.errors import InputError
from corpusmill.filters.heuristics.limits import DEFAULTS, SCORES, TIED_TO_LANGUAGE, Limits, LineRule

_WORK = "corpusmill.filters.heuristics"


class HeuristicsSettings(Limits):
    languages: ByLanguage[Limits] = Field(default_factory=dict)
    """Limits for one language. They win over those set for all, which win over the language's defaults."""
    skip: tuple[Language, ...] = ()
    """Languages that only the blocklist applies to."""
    blocklist: OneOrMore[str] | None = None
    """Files with a domain or URL on each line. A document whose `url` is at or below one of them is dropped."""

    def limits_for(self, language: str | None) -> dict[str, Any]:
        """None is any language that has no settings of its own."""
        if language in self.skip:
            return dict.fromkeys(Limits.model_fields) | {"cut_lines": ()}
        defaults, own = DEFAULTS.get(language or "", {}), self.languages.get(language or "", Limits())
        shared = self.model_dump(include=set(Limits.model_fields), exclude_unset=True)
        shared = {name: limit for name, limit in shared.items() if name in defaults or name not in TIED_TO_LANGUAGE}
        return dict(Limits()) | defaults | shared | own.model_dump(exclude_unset=True)

    @model_validator(mode="after")
    def _check_limits(self) -> "HeuristicsSettings":
        for language in (None, *DEFAULTS, *self.languages):
            limits = self.limits_for(language)
            if limits["min_stop_words"] and language not in DEFAULTS:
                raise ValueError(f"languages.{language}.min_stop_words: only en and zh have lists of stop words")
            if limits["min_word_length"] and language in ("zh", "yue", "wuu", "ja", "th"):
                raise ValueError(f"languages.{language}.min_word_length: {language} has no spaces between its words")
            for score in SCORES:
                low, high = _bounds(limits, score)
                if low is not None and high is not None and low > high:
                    raise ValueError(f"min_{score} ({low:g}) is above max_{score} ({high:g}), so nothing would be kept")
        return self


@dataclass(frozen=True)
class Scoring:
    languages: tuple[str, ...] | None
    cut_lines: tuple[LineRule, ...]
    own_cut_lines: dict[str, tuple[LineRule, ...]]
    """For the languages that differ."""


def declare(settings: HeuristicsSettings, corpus: Corpus, graph: Graph) -> Corpus:
    _check_languages(settings, corpus)
    named = (corpus.languages or (*DEFAULTS, *settings.languages, *settings.skip)) if corpus.language else ()
    usual, own = settings.limits_for(None), {language: settings.limits_for(language) for language in named}
    own_cuts = {name: limits["cut_lines"] for name, limits in own.items() if limits["cut_lines"] != usual["cut_lines"]}
    steps = []
    if settings.blocklist:
        files = [Files(pattern, "heuristics.blocklist") for pattern in settings.blocklist]
        read = Step("heuristics.blocklist", f"{_WORK}.blocklist:read_blocklists", 1, shared={"files": files})
        entries = {"entries": read.output("entries")}
        match = Step("heuristics.urls", f"{_WORK}.blocklist:match_urls", 1, None, {"records": corpus.records}, entries)
        steps += [read, match]
        blocked = Bounds(
            column="heuristics_blocked", reason="heuristics_blocked", max=0, detail="heuristics_blocked_by"
        )
        corpus = corpus.scored(match.output("scores"), [blocked])
    score = Step(
        "heuristics",
        f"{_WORK}.score:score",
        2,
        Scoring(corpus.languages, usual["cut_lines"], own_cuts),
        per_shard={"text": corpus.text, "language": corpus.language if corpus.languages or own_cuts else None},
    )
    graph.add(Stage("heuristics", "Measures each document for the Gopher, C4 and FineWeb rules.", [*steps, score]))
    line_rules = dict.fromkeys(rule for rules in (usual["cut_lines"], *own_cuts.values()) for rule in rules)
    cuts = [Cut(spans=score.output("lines"), reason=f"heuristics_{rule}", column=rule, max=0) for rule in line_rules]
    return corpus.scored(score.output("scores"), [*_rules(usual, own), *cuts])


def _check_languages(settings: HeuristicsSettings, corpus: Corpus) -> None:
    """A setting that could never take effect is refused."""
    if corpus.language is None:
        for name in ("languages", "skip", *TIED_TO_LANGUAGE):
            if getattr(settings, name):
                raise InputError(f"heuristics.{name} depends on each document's language, so add `language: {{}}`.")
    for language in (*settings.languages, *settings.skip):
        if corpus.languages and language not in corpus.languages:
            raise InputError(f"heuristics has settings for {language!r}, which is not in `language.keep`.")


def _rules(usual: dict[str, Any], own: dict[str, dict[str, Any]]) -> list[Rule]:
    rules: list[Bounds] = []
    for score in SCORES:
        column, (low, high) = f"heuristics_{score}", _bounds(usual, score)
        groups: dict[tuple[float | None, float | None], tuple[str, ...]] = defaultdict(tuple)
        for language, limits in own.items():
            if _bounds(limits, score) != (low, high):
                groups[_bounds(limits, score)] += (language,)
        rules.append(Bounds(column=column, reason=column, except_languages=sum(groups.values(), ()), min=low, max=high))
        for (low, high), languages in groups.items():
            rules.append(Bounds(column=column, reason=column, languages=languages, min=low, max=high))
    return [rule for rule in rules if rule.min is not None or rule.max is not None]


def _bounds(limits: dict[str, Any], score: str) -> tuple[float | None, float | None]:
    return limits.get(f"min_{score}"), limits.get(f"max_{score}")
