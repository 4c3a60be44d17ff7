"""Building blocks for the sections of a recipe."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from corpusmill.text.display import suggestion

T = TypeVar("T")


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]
AnyNumberOf = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list), Field(min_length=1)]


class Section(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its description for users."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_nearest_key(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), known, 'keys')}")
        return given


class FileSet(Section):
    """Files of records, and how to read them. A bare string stands for `{path: ...}`."""

    path: str = Field(min_length=1)
    """A file, folder, glob or URL. Local paths are relative to the recipe."""
    format: str | None = None
    """By default it follows from each file's name."""
    text_field: OneOrMore[str] = ("text",)
    """The field that holds the text; `a.b` reaches inside `a`. Several are joined by line breaks."""
    id_field: str = "id"
    """The field that holds the record's own id, if it has one."""
    encoding: str = "utf-8"
    """The encoding of text files."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given
