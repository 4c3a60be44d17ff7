"""The decoder. Its parameters have Llama's names, so `transformers` loads a trained model as it is."""

import json
import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from corpusmill.training.loss import head_loss

_NORM_EPSILON = 1e-5
_ROPE_THETA = 10_000.0

Cache = list[Tensor]
"""A layer's keys and values so far."""


@dataclass(frozen=True)
class Shape:
    vocab_size: int
    num_hidden_layers: int
    hidden_size: int
    num_attention_heads: int
    num_key_value_heads: int
    max_position_embeddings: int
    eos_token_id: int

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads

    @property
    def intermediate_size(self) -> int:
        """SwiGLU has three matrices, so 8/3 of the width costs what the usual 4 does with two."""
        return math.ceil(self.hidden_size * 8 / 3 / 32) * 32


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, shared_width = shape.hidden_size, shape.num_key_value_heads * shape.head_size
        self.head_size = shape.head_size
        self.q_proj = nn.Linear(width, width, bias=False)
        self.k_proj = nn.Linear(width, shared_width, bias=False)
        self.v_proj = nn.Linear(width, shared_width, bias=False)
        self.o_proj = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, cache: Cache | None) -> Tensor:
        q, k, v = (p(x).unflatten(-1, (-1, self.head_size)) for p in (self.q_proj, self.k_proj, self.v_proj))
        q, k = (torch.addcmul(t * cos, t.roll(self.head_size // 2, -1), sin).type_as(v) for t in (q, k))
        q, k, v = (t.transpose(1, 2) for t in (q, k, v))
        if cache:
            k, v = torch.cat([cache[0], k], 2), torch.cat([cache[1], v], 2)
        if cache is not None:
            cache[:] = k, v
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=q.shape[2] > 1, enable_gqa=True)
        output: Tensor = self.o_proj(mixed.transpose(1, 2).flatten(2))
        return output


class SwiGLU(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(shape.hidden_size, shape.intermediate_size, bias=False)
        self.up_proj = nn.Linear(shape.hidden_size, shape.intermediate_size, bias=False)
        self.down_proj = nn.Linear(shape.intermediate_size, shape.hidden_size, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.down_proj(functional.silu(self.gate_proj(x)) * self.up_proj(x))
        return output


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.input_layernorm = nn.RMSNorm(shape.hidden_size, _NORM_EPSILON)
        self.self_attn = Attention(shape)
        self.post_attention_layernorm = nn.RMSNorm(shape.hidden_size, _NORM_EPSILON)
        self.mlp = SwiGLU(shape)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, cache: Cache | None) -> Tensor:
        x = x + self.self_attn(self.input_layernorm(x), cos, sin, cache)
        output: Tensor = x + self.mlp(self.post_attention_layernorm(x))
        return output


class GPT(nn.Module):
    """The embedding is also the output layer."""

    cos: Tensor
    sin: Tensor

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.embed_tokens = nn.Embedding(shape.vocab_size, shape.hidden_size)
        self.layers = nn.ModuleList(Block(shape) for _ in range(shape.num_hidden_layers))
        self.norm = nn.RMSNorm(shape.hidden_size, _NORM_EPSILON)
        frequencies = _ROPE_THETA ** -(torch.arange(0, shape.head_size, 2) / shape.head_size)
        angles = torch.outer(torch.arange(shape.max_position_embeddings), frequencies)[:, None]
        self.register_buffer("cos", torch.cat([angles.cos(), angles.cos()], -1), persistent=False)
        self.register_buffer("sin", torch.cat([-angles.sin(), angles.sin()], -1), persistent=False)
        generator = torch.Generator().manual_seed(seed)
        spread = min(0.02, 0.5 / math.sqrt(shape.hidden_size))  # or a wide model would not start by guessing evenly
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                # As in GPT-2, what is added to the residual stream shrinks with depth.
                depth = 2 * shape.num_hidden_layers if "o_proj" in name or "down_proj" in name else 1
                nn.init.normal_(weight, std=spread / math.sqrt(depth), generator=generator)

    @property
    def device(self) -> torch.device:
        return self.cos.device

    def forward(self, tokens: Tensor, caches: list[Cache] | None = None) -> Tensor:
        """Hidden states. Caches that hold anything take one token at a time."""
        start = caches[0][0].shape[2] if caches and caches[0] else 0
        positions = slice(start, start + tokens.shape[1])
        x = self.embed_tokens(tokens)
        for number, layer in enumerate(self.layers):
            x = layer(x, self.cos[positions], self.sin[positions], caches[number] if caches else None)
        hidden: Tensor = self.norm(x)
        return hidden

    def loss(self, windows: Tensor) -> Tensor:
        """The mean loss in nats on each window's tokens after its first."""
        return head_loss(self(windows[:, :-1]).flatten(0, 1), self.embed_tokens.weight, windows[:, 1:].flatten())

    def save(self, folder: Path, provenance: dict[str, object]) -> None:
        config = {
            **asdict(self.shape),
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "intermediate_size": self.shape.intermediate_size,
            "rms_norm_eps": _NORM_EPSILON,
            "rope_theta": _ROPE_THETA,
            "tie_word_embeddings": True,
            "bos_token_id": self.shape.eos_token_id,
        }
        (folder / "config.json").write_text(json.dumps(config, indent=1))
        weights = {f"model.{name}": weight for name, weight in self.state_dict().items()}
        save_file(weights, folder / "model.safetensors", {"corpusmill": json.dumps(provenance)})
        (folder / "model.safetensors").chmod((folder / "config.json").stat().st_mode)  # The library makes it private.

    @classmethod
    def load(cls, config_file: Path, weights_file: Path) -> Self:
        config = json.loads(config_file.read_bytes())
        model = cls(Shape(**{field.name: config[field.name] for field in fields(Shape)}))
        model.load_state_dict({name.removeprefix("model."): weight for name, weight in load_file(weights_file).items()})
        return model
