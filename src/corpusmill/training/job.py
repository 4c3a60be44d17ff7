"""The `train` step's entry points, which need no PyTorch until there is work to do."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from corpusmill.contract.stage import Job
from corpusmill.errors import InputError
from corpusmill.training.stage import Plan

_READ = ("train.bin", "val.bin", "splits.json", "vocabulary.json", "tokenizer.json")


def require_torch() -> None:
    if not (find_spec("torch") and find_spec("safetensors")):
        raise InputError("Training and generating need PyTorch. Install it with: pip install 'corpusmill[train]'")


def split_by_plan(job: Job[Sequence[Plan]]) -> list[Job[Plan]]:
    """Only the files that training reads are in its key, so that adding a format does not train again."""
    inputs = {blob.name: [blob] for blob in job.inputs["packed"] if blob.name in _READ}
    return [Job(plan, inputs) for plan in job.settings]


def train(job: Job[Plan], out: Path) -> dict[str, int]:
    require_torch()
    import torch

    from corpusmill.training.product import train_and_save

    torch.set_flush_denormal(True)  # Tiny probabilities would slow the CPU's arithmetic many times over.
    try:
        return train_and_save(job, out)
    finally:
        torch.set_flush_denormal(False)  # The worker goes on to other jobs.
