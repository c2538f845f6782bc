"""Finds and loads pretrained models, by hub name or folder."""

import gc
import logging
import os
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from fairbench.prepare.settings import TFIDF
from fairbench.support import cache
from fairbench.support.errors import UserError
from fairbench.support.progress import announce

Purpose = Literal["encoding", "writing"]

CONFIG = "config.json"
CURE = (
    "Check the hub name (owner/model) and the connection; for a gated model, accept its licence on the hub "
    "and run `hf auth login`; or give the path of a folder that holds the model."
)
LONGEST_REASON = 200


def model_identity(name: str) -> str:
    """Changes whenever the model does, and holds no local path."""
    if folder := _own_folder(name):
        files = sorted(path for path in folder.iterdir() if path.is_file())
        stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return f"folder@{cache.digest(stamps)}"
    return f"{name}@{_snapshot(name).name}"


def check_model(name: str) -> None:
    """Raise `UserError` if the model cannot be had, without fetching its weights."""
    model_identity(name)


def load_model(name: str, purpose: Purpose, device: str) -> tuple[Any, Any]:
    """The tokenizer and the frozen model that `model_identity` describes."""
    with loading(name):
        if folder := _own_folder(name):
            return _load(str(folder), purpose, device)
        snapshot = _snapshot(name)
        # A complete copy needs no network. An incomplete one fails here and is completed below.
        with suppress(OSError, ValueError, TypeError, ImportError):
            return _load(str(snapshot), purpose, device)
        announce(f"Fetching the model {name} ...")
        return _load(name, purpose, device, revision=snapshot.name)


def model_file(name: str, file: str) -> Path:
    """One file of the model that `model_identity` describes, fetched if need be. Call it within `loading`."""
    if folder := _own_folder(name):
        return folder / file
    from huggingface_hub import hf_hub_download

    # Given a commit, this asks nothing of the hub for a file that it has.
    return Path(hf_hub_download(name, file, revision=_snapshot(name).name))


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep the libraries quiet, and turn whatever goes wrong into a message with its cures."""
    try:
        with _discreet():
            yield
    except UserError:
        raise
    except Exception as error:
        raise _unavailable(name, error) from None


def release_gpu_memory() -> None:
    """Hand back what discarded models held. PyTorch would keep it from the workers that train next."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        # A model that is spread over GPUs refers to itself through its hooks.
        gc.collect()
        torch.cuda.empty_cache()


def _own_folder(name: str) -> Path | None:
    """The user's folder, or None for a hub name."""
    if name == TFIDF:
        raise UserError(
            f"{TFIDF} is fitted on the training notes of an outcome task, as --set prepare.encoder={TFIDF}. "
            "Here a pretrained model is needed: give its hub name or folder."
        )
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        if not (folder / CONFIG).is_file():
            raise UserError(f"The folder {name} holds no model: it has no {CONFIG}. {CURE}")
        return folder
    if name.startswith(("/", ".", "~")):
        raise UserError(f"There is no model folder {name}. {CURE}")
    return None


def _snapshot(name: str) -> Path:
    """The model's folder in the hub cache, named after its commit. Fetching the config pins that commit."""
    with loading(name):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(name, CONFIG)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, CONFIG)).parent


def _load(source: str, purpose: Purpose, device: str, **where: str) -> tuple[Any, Any]:
    import torch
    import transformers

    from fairbench.text.tokens import keep_case_if_cased

    on_gpu = torch.device(device).type == "cuda"
    half = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    # A large language model is spread over every GPU there is.
    spread = on_gpu and purpose == "writing"
    loader = transformers.AutoModelForCausalLM if purpose == "writing" else transformers.AutoModel
    with _no_loading_bar():
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False, **where)
        # With no vocabulary file, transformers makes a tokenizer that reads every word as unknown.
        if tokenizer.get_vocab().keys() <= {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab()}:
            raise ValueError("its tokenizer files are missing")
        if tokenizer.is_fast:
            keep_case_if_cased(tokenizer.backend_tokenizer)
        with torch.random.fork_rng(devices=[]):
            model, report = loader.from_pretrained(
                source,
                dtype=torch.bfloat16 if half else torch.float16 if spread else torch.float32,
                device_map="auto" if spread else None,
                trust_remote_code=False,
                weights_only=True,
                output_loading_info=True,
                **where,
            )
    # Absent weights would be filled with random numbers. The pooler's are never used.
    if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(f"its files lack weights needed for {purpose}, such as {absent[0]}")
    return tokenizer, (model if spread else model.to(device)).eval().requires_grad_(False)


def _unavailable(name: str, error: Exception) -> UserError:
    cause = error.__cause__ or error
    reason = textwrap.shorten(str(cause), LONGEST_REASON, placeholder=" ...")
    return UserError(f"Cannot load the model {name!r}. {CURE} The cause was {type(cause).__name__}: {reason}")


@contextmanager
def _discreet() -> Iterator[None]:
    """No telemetry, no request to the hub to convert a checkpoint, and no library messages."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    from huggingface_hub import constants

    # The variable is read on import, which may have happened already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


@contextmanager
def _no_loading_bar() -> Iterator[None]:
    """Hide transformers' own bars. Those of downloads, which can be long, stay."""
    from huggingface_hub.utils import enable_progress_bars
    from transformers.utils import logging as transformers_logging

    shown = transformers_logging.is_progress_bar_enabled()
    if shown:
        transformers_logging.disable_progress_bar()
        enable_progress_bars()
    try:
        yield
    finally:
        if shown:
            transformers_logging.enable_progress_bar()
