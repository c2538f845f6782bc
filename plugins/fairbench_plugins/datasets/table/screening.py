"""Catches ids, and inputs that give away the label, before they can inflate a score."""

import re
import shlex
from collections.abc import Mapping, Sequence
from math import lgamma, log

import numpy as np
import pandas as pd

from fairbench import Series, UserError, unknown_name

ID_WORDS = {"id", "ids", "mrn", "csn", "nbr", "uuid", "guid", "identifier", "ssn", "usubjid", "subjid", "eid"}
ID_NAME = re.compile(
    r"(patient|pat|pt|subject|person|record|encounter|visit|stay|case|study|row)(id|no|num(ber)?)?"
)
PATIENT_NAME = re.compile(
    r"(patient|pat|pt|subject|subj|usubj|person|participant|member)(id|no|nbr|num(ber)?)|(patient)?mrn|patient"
)
# Fewer rows than this cannot tell an id from chance; fewer values than this make a code, such as a ward's.
FEWEST_IDS = 20
MOST_CODES = 500
LONG_NUMBER = 1_000_000

# The mean of sensitivity and specificity.
GIVEAWAY_ACCURACY, SURE_ACCURACY = 0.95, 0.9
# A value gives the label away in part if it is this pure, and marks this share of the rarer class.
GIVEAWAY_PURITY, GIVEAWAY_SHARE = 0.99, 0.25
FEWEST_IN_A_LEVEL = 10
LOG_CHANCE = log(1e-6)


def refuse_unused_patient_id(table: pd.DataFrame, patients: np.ndarray, chosen: str) -> None:
    """Dropping such a column is no cure: the patient's rows would still fall on both sides of a fold."""
    # One who names a patient id may hold a second, such as a number that each site starts afresh.
    if _names_patient(chosen):
        return
    for name in filter(_names_patient, table):
        pairs = pd.DataFrame({"own": table[name].to_numpy(), "patient": patients}).dropna().drop_duplicates()
        if 2 < pairs["own"].nunique() < len(pairs):
            across = f" across values of {chosen!r}" if chosen else ""
            raise UserError(
                f"{name!r} looks like a patient id, and it repeats{across}. Keep each patient in one fold "
                f"with --set {shlex.quote('dataset.patient=' + name)}, or rename it if it is something else."
            )


def first_copies(inputs: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Each row's own position or, in a table that was padded with copies, that of the row it repeats.

    Different people can have equal inputs, but then their labels sometimes differ.
    """
    rows = np.arange(len(labels))
    _, firsts, same = np.unique(
        pd.util.hash_pandas_object(inputs, index=False), return_index=True, return_inverse=True
    )
    first = firsts[same]
    rare = labels == (labels.mean() <= 0.5)
    copies, originals = (rare & (first != rows)).sum(), rare[firsts].sum()
    padded = (labels == labels[first]).all() and min(copies, originals) >= FEWEST_IN_A_LEVEL
    return first if padded else rows


def refuse_suspects(
    labels: np.ndarray,
    *,
    static: Mapping[str, pd.Series],
    demographics: Mapping[str, pd.Series],
    notes: Mapping[str, pd.Series],
    series: Series | None,
    drop: Sequence[str],
    keep: Sequence[str],
    has_patient: bool,
) -> bool:
    """Raise one error that lists every suspect not in `keep`. Returns whether any was kept."""
    inputs = [*static.items(), *demographics.items(), *notes.items(), *_means(series).items()]
    known = {name.casefold(): name for name, _ in inputs}
    for name in keep:
        if name.casefold() not in known:
            raise unknown_name("input in dataset.keep", name, known.values())
    suspects = {name: reason for name, values in inputs if (reason := _giveaway(values, labels))}
    suspects |= {
        name: reason for name, values in static.items() if (reason := _id(name, values, has_patient))
    }
    refused = {name: why for name, why in suspects.items() if name.casefold() not in map(str.casefold, keep)}
    if refused:
        raise UserError(
            "These inputs could inflate the score:\n"
            + "".join(f"  {name}: {why}\n" for name, why in refused.items())
            + f"Leave them out with --set {shlex.quote('dataset.drop=' + ','.join([*drop, *refused]))}, "
            "or list in dataset.keep those that are truly known at the time of prediction."
        )
    return bool(suspects)


def _means(series: Series | None) -> dict[str, pd.Series]:
    if series is None:
        return {}
    with np.errstate(invalid="ignore"):
        means = np.nansum(series.values, axis=1, dtype=np.float64) / series.mask.sum(axis=1)
    return {name: pd.Series(means[:, place]) for place, name in enumerate(series.variables)}


def _names_patient(name: str) -> bool:
    return bool(PATIENT_NAME.fullmatch("".join(_words(name))))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _id(name: str, values: pd.Series, has_patient: bool) -> str | None:
    present = values.dropna()
    distinct = present.nunique()
    if distinct < FEWEST_IDS:
        return None
    is_text = not pd.api.types.is_numeric_dtype(values)
    if not is_text and (present % 1 != 0).any():
        return None
    words = _words(name)
    named = bool(ID_WORDS.intersection(words) or ID_NAME.fullmatch("".join(words)))
    patient = (
        "" if has_patient else "; if it is the patient's, set dataset.patient to it, so that folds respect it"
    )
    if named and (distinct > len(present) / 20 or distinct > MOST_CODES):
        return f"looks like an id{patient}"
    if is_text and distinct > len(present) / 2:
        return "most rows differ, as in an id, a date or free text (which belongs in dataset.note)"
    if is_text or distinct < len(present):
        return None
    low, high = present.min(), present.max()
    counts_up = high - low < 1.25 * distinct
    same_length = low >= LONG_NUMBER and len(f"{low:.0f}") == len(f"{high:.0f}")
    return (
        f"a different whole number in every row, as in an id{patient}" if counts_up or same_length else None
    )


def _giveaway(values: pd.Series, labels: np.ndarray) -> str | None:
    rare = labels == (labels.mean() <= 0.5)
    missing = values.isna().to_numpy()
    if _reveals(missing, rare) or _reveals(~missing, rare):
        return "whether it is filled in gives away the label"
    codes, levels = pd.factorize(values, sort=True)
    # Level 0 is the missing value.
    of_rare, of_common = (np.bincount(codes[rows] + 1, minlength=len(levels) + 1) for rows in (rare, ~rare))
    is_number = pd.api.types.is_numeric_dtype(values)
    if is_number and _separates(cut := _best_cut(codes, of_rare, of_common), rare) and _is_sure(cut, rare):
        return "one threshold on it gives away the label"
    # Each row is judged by the other rows of its level, or a column of unique values would look perfect.
    rare_beside, common_beside = of_rare[codes + 1] - rare, of_common[codes + 1] - ~rare
    by_level = rare_beside / rare.sum() > common_beside / (~rare).sum()
    if _separates(by_level, rare) and (not is_number or len(levels) <= 2 or _is_sure(by_level, rare)):
        return "its values give away the label"
    pure = (of_rare >= FEWEST_IN_A_LEVEL) & (of_rare >= GIVEAWAY_PURITY * (of_rare + of_common))
    # The far end of a good measurement is pure as well, so only categories and flags are held to this.
    if (not is_number or len(levels) <= 2) and _marks(pure[codes + 1], rare):
        return "some of its values occur with one label only"
    return None


def _best_cut(codes: np.ndarray, of_rare: np.ndarray, of_common: np.ndarray) -> np.ndarray:
    """The rows on the rarer class's side of the best threshold. The missing go where they fit best."""
    excess = of_rare / of_rare.sum() - of_common / of_common.sum()
    below = np.cumsum(np.r_[0, excess[1:]])
    above = below[-1] - below
    side = codes < below.argmax() if below.max() > above.max() else codes >= above.argmax()
    return np.where(codes < 0, excess[0] > 0, side)


def _reveals(marked: np.ndarray, rare: np.ndarray) -> bool:
    return _separates(marked, rare) or _marks(marked, rare)


def _separates(marked: np.ndarray, rare: np.ndarray) -> bool:
    accuracy = (marked[rare].mean() + 1 - marked[~rare].mean()) / 2
    return accuracy >= GIVEAWAY_ACCURACY and _beyond_chance(marked, rare)


def _is_sure(marked: np.ndarray, rare: np.ndarray) -> bool:
    """Among few rows, the best cut of a merely good measurement can reach the mark by luck."""
    sizes = np.array([rare.sum(), (~rare).sum()])
    errors = np.array([(~marked[rare]).sum(), marked[~rare].sum()])
    smoothed = (errors + 1) / (sizes + 2)
    standard_error = np.sqrt((smoothed * (1 - smoothed) / (sizes + 2)).sum()) / 2
    return not errors.any() or 1 - (errors / sizes).mean() - 2 * standard_error >= SURE_ACCURACY


def _marks(marked: np.ndarray, rare: np.ndarray) -> bool:
    hits = (marked & rare).sum()
    enough = max(GIVEAWAY_SHARE * rare.sum(), GIVEAWAY_PURITY * marked.sum(), FEWEST_IDS)
    return hits >= enough and _beyond_chance(marked, rare)


def _beyond_chance(marked: np.ndarray, rare: np.ndarray) -> bool:
    """By the hypergeometric probability of this agreement, since in a tiny table anything can separate."""
    ways = _log_choose(rare.sum(), marked[rare].sum()) + _log_choose((~rare).sum(), marked[~rare].sum())
    return ways - _log_choose(len(rare), marked.sum()) < LOG_CHANCE


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
