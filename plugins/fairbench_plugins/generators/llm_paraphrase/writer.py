"""Batched generation in which each passage has its own random numbers."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from transformers import GenerationConfig, LogitsProcessorList

from fairbench import UserError, track
from fairbench.text import load_model, text_seed

from . import LlmSettings

TOP_K = 50
# Padding, and with it the room for a reply, depends on a prompt's own length alone.
PAD_TO_MULTIPLE = 32
REPLY_TOKENS_PER_PROMPT_TOKEN = 1.5


class Writer:
    def __init__(self, settings: LlmSettings, device: str) -> None:
        self.settings = settings
        self.tokenizer, self.model = load_model(settings.model, "writing", device)
        if not self.tokenizer.chat_template:
            raise UserError(
                f"The model {settings.model!r} has no chat template. Choose an instruction-tuned one with "
                "--set llm_paraphrase.model=NAME."
            )
        ends = np.hstack([self.tokenizer.eos_token_id, self.model.generation_config.eos_token_id])
        self.ends = [int(token) for token in ends if token is not None]
        # The model's own penalties and sampling defaults would change what the settings mean.
        self.model.generation_config = GenerationConfig(eos_token_id=self.ends, pad_token_id=self.ends[0])

    def reply(self, instruction: str, passages: list[str], seed: int) -> Iterator[dict[str, str]]:
        """Yield each batch's replies, by passage."""
        prompts = {passage: self._prompt(f"{instruction}.\n\n{passage}") for passage in passages}
        by_length = defaultdict(list)
        for passage, prompt in prompts.items():
            by_length[len(prompt) + -len(prompt) % PAD_TO_MULTIPLE].append(passage)
        size = self.settings.batch_size
        # The longest go first, so that a lack of memory or context shows at once.
        batches = [
            (length, group[start : start + size])
            for length, group in sorted(by_length.items(), reverse=True)
            for start in range(0, len(group), size)
        ]
        for length, batch in track(batches, "Paraphrasing notes"):
            seeds = [text_seed(passage, seed) for passage in batch]
            replies = self._generate([prompts[passage] for passage in batch], length, seeds)
            yield dict(zip(batch, replies, strict=True))

    def _prompt(self, request: str) -> list[int]:
        messages = [{"role": "user", "content": request.encode(errors="replace").decode()}]
        text = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]

    def _generate(self, prompts: list[list[int]], length: int, seeds: list[int]) -> list[str]:
        room = int(length * REPLY_TOKENS_PER_PROMPT_TOKEN)
        if length + room > getattr(self.model.config, "max_position_embeddings", np.inf):
            raise UserError(
                f"A passage and its paraphrase do not fit the context of {self.settings.model!r}. "
                "Lower llm_paraphrase.passage_characters."
            )
        ids = [[self.ends[0]] * (length - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (length - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        output = self.model.generate(
            input_ids=torch.tensor(ids, device=self.model.device),
            attention_mask=torch.tensor(mask, device=self.model.device),
            max_new_tokens=room,
            logits_processor=LogitsProcessorList([RowSampler(seeds, self.settings.temperature)]),
        )
        # A reply that ran out of room has lost its end, so it counts as none.
        return [
            self.tokenizer.decode(reply, skip_special_tokens=True) if reply[-1] in self.ends else ""
            for reply in output[:, length:].tolist()
        ]


class RowSampler:
    """Adds Gumbel noise to each row's best scores, which turns a greedy choice into top-k sampling."""

    def __init__(self, seeds: list[int], temperature: float) -> None:
        self.randoms = [np.random.default_rng(seed) for seed in seeds]
        self.temperature = temperature

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        best, tokens = scores.topk(min(TOP_K, scores.shape[1]))
        noise = np.stack([random.gumbel(size=best.shape[1]) for random in self.randoms])
        noisy = best + self.temperature * torch.from_numpy(noise).to(best)
        return torch.full_like(scores, -torch.inf).scatter(1, tokens, noisy)
