"""A user's regular expression, with the examples that prove it does what they meant."""

from typing import Any, Self

from pydantic import Field, model_validator

from corpusmill.contract.settings import AnyNumberOf, Name, Section


class Pattern(Section):
    name: Name
    """What logs and reports call it."""
    pattern: str = Field(min_length=1, max_length=10_000)
    """An RE2 expression. RE2 has no look-around or back-references, so it cannot backtrack."""
    must_match: AnyNumberOf[str] = ()
    """Texts that the pattern must find something in."""
    must_not_match: AnyNumberOf[str] = ()
    """Texts that it must find nothing in."""

    def compiled(self) -> Any:
        import re2  # Airflow parses every recipe, and most have no pattern.

        options = re2.Options()
        options.log_errors = False
        try:
            return re2.compile(self.pattern, options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace")
            raise ValueError(
                f"the pattern of {self.name!r} is not valid RE2, which has no look-around or back-references: {reason}"
            ) from error

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        expression = self.compiled()
        if expression.search(""):
            raise ValueError(f"the pattern of {self.name!r} matches even an empty text; make some part of it required")
        for text in self.must_match:
            if not expression.search(text):
                raise ValueError(f"the pattern of {self.name!r} must match {text!r}, and does not")
        for text in self.must_not_match:
            if found := expression.search(text):
                raise ValueError(f"the pattern of {self.name!r} must not match {text!r}, but finds {found[0]!r}")
        return self
