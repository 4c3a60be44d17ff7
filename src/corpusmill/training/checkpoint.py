"""Checkpoints: one safetensors file with the weights, the optimizer's state, the position, and whose they are."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from corpusmill.errors import InputError


@dataclass
class Progress:
    step: int = 0
    first_loss: float = 0.0
    losses_since_point: list[float] = field(default_factory=list)
    curve: list[tuple[int, float, float]] = field(default_factory=list)
    """Tokens seen, training loss and validation loss."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    data_version: str
    settings: dict[str, object]

    def save(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
        tensors = {f"model/{name}": weight for name, weight in model.state_dict().items()}
        for number, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{name}": value for name, value in state.items()}
        header = {"data_version": self.data_version, "settings": self.settings, "progress": asdict(progress)}
        partial = self.path.with_suffix(f".{os.getpid()}")
        save_file(tensors, partial, {"corpusmill": json.dumps(header)})
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(self.path)

    def restore(self, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
        """With no checkpoint, this changes nothing and returns the start."""
        if not self.path.exists():
            return Progress()
        with safe_open(self.path, "pt") as file:
            header = json.loads(file.metadata()["corpusmill"])
        for what, ours in (("data_version", self.data_version), ("settings", self.settings)):
            if header[what] != ours:
                raise InputError(
                    f"train: the checkpoint {self.path} has the {what.replace('_', ' ')} {header[what]}, "
                    f"and this run has {ours}. Delete it to start afresh."
                )
        weights, states = {}, dict[int, dict[str, torch.Tensor]]()
        for key, tensor in load_file(self.path).items():
            match key.split("/"):
                case ["model", name]:
                    weights[name] = tensor
                case ["optimizer", number, name]:
                    states.setdefault(int(number), {})[name] = tensor.clone()
        model.load_state_dict(weights)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
        return Progress(**header["progress"])
