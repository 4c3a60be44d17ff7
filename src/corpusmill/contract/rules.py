"""Rules: how a scorer tells `select` what to do with its scores. They are data, so changing one reruns no scorer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from corpusmill.contract.languages import ByLanguage, Language
from corpusmill.contract.settings import Section, Share
from corpusmill.contract.stage import Output
from corpusmill.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Drops documents by one score column. A document that it applies to and that has no score is an error."""

    column: str
    reason: str
    """What the ledger says. It starts with the scorer's name, as in `language_score`."""
    languages: tuple[str, ...] | None = None
    """The languages that it applies to; None is all of them."""
    except_languages: tuple[str, ...] = ()
    detail: str | None = None
    """A text column to copy into the ledger for the documents that it drops."""

    @property
    def is_about_language(self) -> bool:
        """These rules go first, and shares such as `keep_fraction` are of what they leave."""
        return self.reason.startswith("language")


@dataclass(frozen=True, kw_only=True)
class OneOf(Rule):
    allowed: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Bounds(Rule):
    """Keeps scores from `min` to `max`, both included."""

    min: float | None = None
    max: float | None = None


@dataclass(frozen=True, kw_only=True)
class Ranks(Rule):
    """Ranks each language's documents from best to worst, and keeps those within the given bands of that order."""

    best: Literal["high", "low"]
    bands: tuple[tuple[float, float], ...]
    gumbel_seed: int | None = None
    """Adds Gumbel noise first, which samples without replacement in proportion to the weights."""
    logarithmic: bool = False
    """Whether the scores are already logarithms of those weights."""


@dataclass(frozen=True, kw_only=True)
class Pareto(Rule):
    """GPT-3's rule: keeps a document with probability (2 - score) ** -alpha."""

    alpha: float
    seed: int


@dataclass(frozen=True, kw_only=True)
class Cut:
    """Cuts spans out of documents. `spans` has the columns `row`, `start` and `end` (bytes of the cleaned text)."""

    spans: Output
    reason: str
    column: str | None = None
    """With `max`: cut only the spans whose score in this column is above it."""
    max: float | None = None


Bucket = Literal["head", "middle", "tail"]
_BUCKETS: dict[Bucket, tuple[float, float]] = {"head": (0, 0.3), "middle": (0.3, 0.6), "tail": (0.6, 1)}  # as CCNet


class Selection(Section):
    """The ways to choose by rank, which every scorer's section shares."""

    keep_fraction: Share | ByLanguage[Share] | None = None
    """Keep this share of each language, best first."""
    buckets: tuple[Bucket, ...] | None = None
    """Keep these of each language's head (the best 30%), middle (the next 30%) and tail."""
    resample: bool = False
    """Draw `keep_fraction` at random in proportion to the score, in place of taking the best."""
    seed: int = 0
    """Seeds random draws, which otherwise depend on the document's text alone."""
    skip: tuple[Language, ...] = ()
    """Kept languages that this stage lets through unscored."""

    def scored_languages(
        self, section: str, kept: Sequence[str] | None, modelled: Sequence[str] | None
    ) -> tuple[str, ...] | None:
        """The languages to score, or None for all. `modelled` is None for a model that serves any language."""
        if kept is None:
            if modelled is None and not self.skip:
                return None
            raise InputError(f"{section}: its settings are per language, so the recipe needs `language` with `keep`.")
        wanted = tuple(language for language in kept if language not in self.skip)
        if modelled is not None and (missing := [language for language in wanted if language not in modelled]):
            raise InputError(
                f"{section}: there is no model for {', '.join(missing)}, which `language.keep` keeps. "
                f"Add one, or let it through unscored with `{section}.skip: [{', '.join(missing)}]`."
            )
        return wanted

    def rank_rules(
        self,
        column: str,
        languages: tuple[str, ...] | None,
        best: Literal["high", "low"],
        *,
        logarithmic: bool = False,
    ) -> list[Rule]:
        if self.resample and self.keep_fraction is None:
            raise InputError(f"{column}.resample needs `keep_fraction`, the share to draw.")
        rules: list[Rule] = [
            Ranks(
                column=column,
                reason=f"{column}_fraction",
                languages=group,
                best=best,
                bands=((0, fraction),),
                gumbel_seed=self.seed if self.resample else None,
                logarithmic=logarithmic,
            )
            for group, fraction in by_language(self.keep_fraction, languages, f"{column}.keep_fraction")
        ]
        if self.buckets is not None:
            bands = tuple(band for bucket, band in _BUCKETS.items() if bucket in self.buckets)
            rules.append(Ranks(column=column, reason=f"{column}_bucket", languages=languages, best=best, bands=bands))
        return rules


def by_language(
    value: float | Mapping[str, float] | None, languages: tuple[str, ...] | None, setting: str
) -> list[tuple[tuple[str, ...] | None, float]]:
    """A setting that is one number or a number for each language, as (languages, number) pairs."""
    if value is None:
        return []
    if not isinstance(value, Mapping):
        return [(languages, value)]
    if languages is None:
        raise InputError(f"{setting} is per language, so the recipe needs `language` with `keep`.")
    if missing := [language for language in languages if language not in value]:
        raise InputError(f"{setting} has no value for {', '.join(missing)}.")
    return [((language,), value[language]) for language in languages]
