"""The `clean` stage."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, model_validator

from corpusmill.contract.graph import Corpus, Examples, Graph
from corpusmill.contract.patterns import Pattern
from corpusmill.contract.settings import Section
from corpusmill.contract.stage import Output, Stage, Step

Variant = Literal["zh", "zh-hans", "zh-hant", "zh-cn", "zh-sg", "zh-my", "zh-tw", "zh-hk", "zh-mo"]
PiiKind = Literal["email", "chinese_id", "ip", "phone"]
RepairName = Literal[
    "mojibake",
    "control_characters",
    "invisible_characters",
    "unicode_form",
    "wiki_markup",
    "variant_markup",
    "html_tags",
    "html_entities",
    "empty_brackets",
    "whitespace",
]

_WORK = "corpusmill.cleaning.steps"
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)
_ESCAPED = {"\\": "\\", "n": "\n", "t": "\t"}


def _lower_case(given: object) -> object:
    return given.lower() if isinstance(given, str) else given


def _all_or_none(given: object) -> object:
    if isinstance(given, bool):
        return get_args(PiiKind) if given else ()
    return [given] if isinstance(given, str) else given


class CleaningRule(Pattern):
    replacement: str = ""
    r"""What each match becomes. `\1` to `\9` are the pattern's groups, and `\0` is the whole match."""

    def replacer(self) -> Callable[[str], str]:
        expression = self.compiled()

        def expand(found: Any) -> str:
            return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1]) or found[int(escape[1])] or "", self.replacement)

        return lambda text: str(expression.sub(expand, text))

    @model_validator(mode="after")
    def _check_replacement(self) -> Self:
        groups = self.compiled().groups
        for escaped in _ESCAPE.findall(self.replacement):
            if escaped not in (*_ESCAPED, *map(str, range(groups + 1))):
                raise ValueError(
                    rf"the replacement of {self.name!r} has \{escaped}, and its pattern has {groups} groups. "
                    r"For a backslash, write \\"
                )
        fix = self.replacer()
        for once in map(fix, self.must_match):
            if (twice := fix(once)) != once:
                raise ValueError(f"the rule {self.name!r} changes its own result, from {once!r} to {twice!r}")
        return self


class CleanSettings(Section):
    chinese_variant: Annotated[Variant, BeforeValidator(_lower_case)] = "zh-cn"
    """Whose words to keep from MediaWiki's `-{zh-cn:...;zh-tw:...}-`."""
    convert_script: bool = False
    """Also convert all Chinese text to that variant: its script and, for a region, its vocabulary."""
    pii: Annotated[tuple[PiiKind, ...], BeforeValidator(_all_or_none)] = ()
    """Mask personal details: `true` for all, or a list of kinds. Other fields, logs and reports are masked too."""
    skip: tuple[RepairName, ...] = ()
    """Built-in repairs to leave out."""
    rules: tuple[CleaningRule, ...] = ()
    """Your own replacements. Each is applied once, in order, after the built-in repairs."""

    @model_validator(mode="after")
    def _check_across_keys(self) -> Self:
        names = [*get_args(RepairName), "convert_script", *(rule.name for rule in self.rules)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"more than one rule or built-in repair is named {repeated[0]!r}")
        if self.convert_script and self.chinese_variant == "zh":
            raise ValueError("`convert_script` needs a `chinese_variant` with a script, such as zh-hans or zh-hant")
        if self.convert_script and "variant_markup" in self.skip:
            raise ValueError("`convert_script` resolves variant markup, so `skip` cannot hold variant_markup")
        return self


def declare(settings: CleanSettings, corpus: Corpus, graph: Graph) -> Corpus:
    clean = _text_step("clean.text", settings, corpus.text)
    inputs = {"losses": clean.output("losses"), "verdicts": corpus.verdicts}
    decide = Step("clean", f"{_WORK}:drop_lost", 1, per_shard=inputs)
    steps = [clean, decide]
    if settings.pii:
        steps.append(Step("clean.metadata", f"{_WORK}:mask_metadata", 1, settings.pii, {"records": corpus.records}))
        corpus = replace(corpus, records=steps[-1].output("records"))
    graph.add(Stage("clean", "Repairs encoding, markup residue and white space.", steps))
    return replace(corpus, text=clean.output("text"), verdicts=decide.output("verdicts"), masks_pii=bool(settings.pii))


def clean_examples(name: str, settings: CleanSettings, examples: Examples) -> Examples:
    """A model must learn from text that is cleaned as the text that it will score."""
    clean = _text_step(f"{name}.clean", settings, examples.text)
    return replace(examples, steps=(*examples.steps, clean), text=clean.output("text"))


def _text_step(name: str, settings: CleanSettings, text: Output) -> Step:
    # A rule's examples change no text, so a new one must not clean the corpus again.
    rules = tuple(rule.model_copy(update={"must_match": (), "must_not_match": ()}) for rule in settings.rules)
    return Step(name, f"{_WORK}:clean_shard", 4, settings.model_copy(update={"rules": rules}), {"text": text})
