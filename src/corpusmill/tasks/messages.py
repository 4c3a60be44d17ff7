"""What an operator and its process say to each other: a `Request` on stdin, then a `Message` a line on stdout."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from corpusmill.pipeline.results import RunReference
from corpusmill.store.versions import Approval


class StageRequest(BaseModel):
    run: RunReference
    stage: str
    approval: Approval | None = None


class AblationRequest(BaseModel):
    recipe_file: Path
    variants: list[str]
    seeds: int
    held_out: list[str]


Request = StageRequest | AblationRequest


class Message(BaseModel):
    level: int
    text: str
    failure: Literal["gate", "input"] | None = None
    """Set on the last message of a task that another try would not cure."""
