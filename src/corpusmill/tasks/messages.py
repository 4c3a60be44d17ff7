"""What an operator and its process say to each other: a `Request` on stdin, then a `Message` a line on stdout."""

from typing import Literal

from pydantic import BaseModel

from corpusmill.pipeline.results import RunReference
from corpusmill.store.versions import Approval


class Request(BaseModel):
    run: RunReference
    stage: str
    approval: Approval | None = None


class Message(BaseModel):
    level: int
    text: str
    failure: Literal["gate", "input"] | None = None
    """Set on the last message of a task that another try would not cure."""
