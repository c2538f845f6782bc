"""Fits new words to the letter case and the article of those that they replace."""

ARTICLE = r"\b(?:[Aa]n?|AN) "
LONGEST_ABBREVIATION = 4


def cased_like(old: str, new: str) -> str:
    if old.isupper():
        # An abbreviation's capitals say nothing of the case around it.
        return new.upper() if len(old) > LONGEST_ABBREVIATION else new
    return new[0].upper() + new[1:] if old[0].isupper() else new


def article_for(new: str, article: str | None, old: str) -> str:
    """The article that stood before `old`, turned from "a" to "an" or back where `new` calls for it."""
    was_vowel, is_vowel = (phrase[0] in "aeiouAEIOU" for phrase in (old, new))
    if not article or was_vowel == is_vowel:
        return article or ""
    return article[0] + ("n " if is_vowel else " ")
