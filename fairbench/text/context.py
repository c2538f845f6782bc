"""A stretch of a note with the words around it, which decide whether it is a demographic cue."""

from typing import NamedTuple

REACH = 40


class Found(NamedTuple):
    """A possible cue and its surroundings, in their own case."""

    before: str
    text: str
    after: str

    @classmethod
    def at(cls, note: str, start: int, end: int) -> "Found":
        return cls(note[max(start - REACH, 0) : start], note[start:end], note[end : end + REACH])

    @property
    def opens_note(self) -> bool:
        return len(self.before) < REACH and not any(map(str.isalnum, self.before))

    @property
    def opens_sentence(self) -> bool:
        return self.before.rstrip(" \t")[-1:] in ".!?:\n"

    def in_its_case(self, replacement: str) -> str:
        """The replacement in the case of the words around it. The cue's own case could tell its group."""
        around = self.before + self.after
        # A few capitals are abbreviations, and no sign of a note written in capitals.
        if around.isupper() and sum(map(str.isalpha, around)) > 5:
            return replacement.upper()
        return replacement.capitalize() if self.opens_sentence else replacement
