"""What every generator of notes shares: each passage is rewritten once, scrubbed and screened."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter

from fairbench.support.progress import announce
from fairbench.text.screening import FINDINGS, content_findings
from fairbench.text.scrubbing import scrub

FALLBACK_WORTH_A_WARNING = 0.5


def text_seed(text: str, seed: int) -> int:
    """A seed for one text's random choices, the same wherever the text stands."""
    return int.from_bytes(hashlib.sha256(f"{seed} {text}".encode(errors="surrogatepass")).digest()[:8])


class Paraphraser(ABC):
    """A generator of notes. A passage whose paraphrase fails the screen keeps its original wording."""

    def __init__(self) -> None:
        self._rates: dict[str, float] = {}

    @abstractmethod
    def rewrite(self, passages: list[str], *, seed: int, device: str) -> list[str]:
        """A paraphrase of each passage. They are distinct, and none is blank."""

    def split(self, note: str) -> list[str]:
        """The passages that are rewritten separately. Joined, they give the note."""
        return [note]

    def fit(self, values: list[str], *, seed: int, device: str) -> None:  # noqa: B027
        """Nothing is learnt from notes."""

    def generate(self, values: list[str], *, seed: int, device: str) -> list[str]:
        notes = {note: self.split(note) for note in set(values)}
        uses = Counter(passage.strip() for note in values for passage in notes[note] if passage.strip())
        passages = list(uses)
        drafts = self.rewrite(passages, seed=seed, device=device) if passages else []
        accepted: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for passage, draft, scrubbed in zip(passages, drafts, scrub(drafts), strict=True):
            faults = content_findings(passage, scrubbed)
            accepted[passage] = passage if faults else scrubbed.strip()
            found = [*faults, "fallback"] if faults else []
            # Scrubbing has mended a demographic cue, so that alone is no reason to fall back.
            if scrubbed != draft:
                found.append("demographic_cues")
            counts.update(dict.fromkeys(found, uses[passage]))
        total = max(uses.total(), 1)
        self._rates = {name: counts[name] / total for name in (*FINDINGS, "fallback")}
        if self._rates["fallback"] > FALLBACK_WORTH_A_WARNING:
            announce(
                f"{self._rates['fallback']:.0%} of paraphrases failed the screen or changed nothing, so "
                "those keep the original wording. llm_paraphrase with a larger model may do better."
            )

        def reworded(passage: str) -> str:
            core = passage.strip()
            return passage.replace(core, accepted[core]) if core else passage

        return ["".join(map(reworded, notes[note])) for note in values]

    def report(self) -> dict[str, float]:
        """The fraction of passages with each finding, and the fraction that kept their original wording."""
        return self._rates
