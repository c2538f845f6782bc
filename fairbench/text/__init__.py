"""Clinical text: scrubbing, frozen embeddings and the checks on paraphrases.

Importing this package loads neither torch nor transformers, and nor does a call that the cache can answer.
"""

from fairbench.text.embedding import embed, embed_tokens
from fairbench.text.models import check_model, load_model, model_identity
from fairbench.text.scrubbing import scrub
from fairbench.text.store import remember

__all__ = ["check_model", "embed", "embed_tokens", "load_model", "model_identity", "remember", "scrub"]
