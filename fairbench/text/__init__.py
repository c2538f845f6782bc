"""Clinical text: scrubbing, frozen embeddings and the checks on paraphrases.

Importing this package loads neither torch nor transformers, and nor does a call that the cache can answer.
"""

from fairbench.text.embedding import embed, embed_tokens
from fairbench.text.giveaways import giveaway_words
from fairbench.text.models import check_model, load_model, model_identity
from fairbench.text.paraphrasing import Paraphraser, text_seed
from fairbench.text.review import write_review_sheet
from fairbench.text.screening import screen
from fairbench.text.scrubbing import scrub
from fairbench.text.store import remember
from fairbench.text.vocabulary import BODY_PART, EQUIVALENTS, PLACE_ON_THE_BODY, SIDE, SIDES, phrase_pattern

__all__ = [
    "BODY_PART",
    "EQUIVALENTS",
    "PLACE_ON_THE_BODY",
    "SIDE",
    "SIDES",
    "Paraphraser",
    "check_model",
    "embed",
    "embed_tokens",
    "giveaway_words",
    "load_model",
    "model_identity",
    "phrase_pattern",
    "remember",
    "screen",
    "scrub",
    "text_seed",
    "write_review_sheet",
]
