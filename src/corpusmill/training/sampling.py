"""Text from a trained model."""

import json
from pathlib import Path

import torch
from tokenizers import Tokenizer

from corpusmill.training.model import GPT, Cache


class Sampler:
    def __init__(self, model: GPT, tokenizer_file: Path, vocabulary_file: Path) -> None:
        self.model = model
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True
        self.unknown_id = json.loads(vocabulary_file.read_bytes())["unknown_id"]

    @torch.no_grad()
    def sample(
        self, prompt: str = "", tokens: int = 200, temperature: float = 0.8, top_k: int = 50, seed: int = 0
    ) -> str:
        """The prompt as a document's start, and what follows it, up to the document's end. Temperature 0 is greedy."""
        model, end_id = self.model, self.model.shape.eos_token_id
        context = model.shape.max_position_embeddings
        generator = torch.Generator().manual_seed(seed)
        ids = [end_id, *self.tokenizer.encode(prompt, add_special_tokens=False).ids]
        prompt_end, held = len(ids), 0
        caches: list[Cache] = []
        for _ in range(tokens):
            if held in (0, context):
                # A full window starts again from its later half, so that most steps feed a single token.
                fresh = ids[-(context // 2 if held else context) :]
                caches, held = [[] for _ in model.layers], 0
            else:
                fresh = ids[-1:]
            held += len(fresh)
            hidden = model(torch.tensor([fresh], device=model.device), caches)[0, -1]
            logits = (model.embed_tokens.weight @ hidden).cpu()
            if self.unknown_id is not None:
                logits[self.unknown_id] = -torch.inf
            if len(ids) == 1:  # No document is empty.
                logits[end_id] = -torch.inf
            best, candidates = logits.topk(min(top_k, len(logits)) if temperature else 1)
            weights = ((best - best[0]).double() / (temperature or 1)).exp()
            chosen = int(candidates[torch.multinomial(weights, 1, generator=generator)])
            if chosen == end_id:
                break
            ids.append(chosen)
        # Decoding the two apart would lose the space between them, and decoding alone would change the prompt.
        before, whole = self.tokenizer.decode(ids[:prompt_end]), self.tokenizer.decode(ids)
        return str(prompt + whole[len(before) :] if whole.startswith(before) else whole)
