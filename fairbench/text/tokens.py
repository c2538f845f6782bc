"""Cuts texts into chunks of tokens that an encoder can take."""

from tokenizers import Tokenizer, normalizers

LONGEST_CHUNK = 512
# An uncased vocabulary has capitals only in its special tokens. A cased one has them in about a third.
LEAST_CASED_SHARE = 0.05


def keep_case_if_cased(tokenizer: Tokenizer) -> None:
    """Stop lower-casing for a model whose vocabulary has capitals.

    Several clinical models ship without the setting that says so, and "MS" would reach them as "ms".
    """
    normalizer = tokenizer.normalizer
    if isinstance(normalizer, normalizers.BertNormalizer) and normalizer.lowercase:
        words = tokenizer.get_vocab()
        cased = sum(word != word.lower() and not word.startswith("[") for word in words)
        normalizer.lowercase = cased < LEAST_CASED_SHARE * len(words)


class Chunker:
    def __init__(self, tokenizer: Tokenizer, limits: list[int], empty_token: int = 0) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self.empty_token = tokenizer, empty_token
        self.limit = min(LONGEST_CHUNK, *limits)

    def chunks(self, texts: list[str]) -> list[list[list[int]]]:
        """The token ids of each chunk of each text, every chunk between the model's special tokens."""
        readable = [text.encode(errors="replace").decode() for text in texts]
        chunked = []
        for tokens in self.tokenizer.encode_batch(readable):
            ids = tokens.ids
            if len(ids) <= self.limit:
                # A tokenizer with no special tokens makes nothing of an empty text.
                chunked.append([ids or [self.empty_token]])
                continue
            special = tokens.special_tokens_mask
            start, end = special.index(0), len(ids) - special[::-1].index(0)
            room = self.limit - len(ids) + end - start
            chunked.append(
                [ids[:start] + ids[at : min(at + room, end)] + ids[end:] for at in range(start, end, room)]
            )
        return chunked
