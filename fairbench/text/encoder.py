"""Runs any text encoder in PyTorch, on batches that hold almost no padding."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch

from fairbench.support.errors import UserError
from fairbench.text.models import load_model
from fairbench.text.tokens import LONGEST_CHUNK, Chunker

# A chunk's padding depends on its own length alone, so its vector does not depend on its neighbours.
PAD_TO_MULTIPLE = 8
# On a CPU, small batches stay in its cache.
TOKENS_PER_BATCH = {"cpu": 1024, "cuda": 32_768}
# On AMD processors with AVX-512, oneDNN multiplies float32 matrices faster than torch's default library.
_ONEDNN_HELPS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
# Other architectures may read a layer's weights directly, which oneDNN's layout does not allow.
_ONEDNN_MODELS = ("bert", "roberta", "xlm-roberta", "distilbert")


class _OneDnnLinear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.to_mkldnn()
        self.bias = None if linear.bias is None else linear.bias.to_mkldnn()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(inputs.to_mkldnn(), self.weight, self.bias).to_dense()


def _use_onednn(module: torch.nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is torch.nn.Linear:
            setattr(module, name, _OneDnnLinear(child))
        else:
            _use_onednn(child)


class Encoder:
    def __init__(self, name: str, device: str) -> None:
        self.tokenizer, model = load_model(name, "encoding", device)
        if not self.tokenizer.is_fast:
            raise UserError(f"The encoder {name!r} has no tokenizer.json. Choose a model that has one.")
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        self.device = torch.device(device)
        if self.device.type == "cpu" and _ONEDNN_HELPS and model.config.model_type in _ONEDNN_MODELS:
            _use_onednn(self.model)
        positions = getattr(model.config, "max_position_embeddings", LONGEST_CHUNK)
        limits = [self.tokenizer.model_max_length, positions]
        self.chunker = Chunker(self.tokenizer.backend_tokenizer, limits, self.tokenizer.eos_token_id or 0)

    def _batches(self, chunks: list[list[int]]) -> Iterator[tuple[list[int], int]]:
        """The positions of each batch's chunks, and their padded length."""
        by_length = defaultdict(list)
        for position, chunk in enumerate(chunks):
            by_length[min(len(chunk) + -len(chunk) % PAD_TO_MULTIPLE, self.chunker.limit)].append(position)
        for length, positions in by_length.items():
            rows = TOKENS_PER_BATCH[self.device.type] // length
            for start in range(0, len(positions), rows):
                yield positions[start : start + rows], length

    @torch.inference_mode()
    def run(self, chunks: list[list[int]], pooling: str) -> list[np.ndarray]:
        """Each chunk's rows of vectors: one, unless `pooling` is "tokens"."""
        vectors: dict[int, np.ndarray] = {}
        for positions, length in self._batches(chunks):
            sizes = np.array([len(chunks[position]) for position in positions])
            real = np.arange(length) < sizes[:, None]
            ids = np.full(real.shape, self.tokenizer.pad_token_id or 0, dtype=np.int64)
            ids[real] = np.concatenate([chunks[position] for position in positions])
            mask = torch.from_numpy(real).to(self.device, torch.long)
            output = self.model(input_ids=torch.from_numpy(ids).to(self.device), attention_mask=mask)
            states = output.last_hidden_state.float()
            if pooling == "mean":
                states = (states * mask[..., None]).sum(1, keepdim=True) / mask.sum(1)[:, None, None]
            elif pooling == "first":
                states = states[:, :1].clone()
            for position, size, rows in zip(positions, sizes, states.cpu().numpy(), strict=True):
                vectors[position] = rows[:size]
        return [vectors[position] for position in range(len(chunks))]
