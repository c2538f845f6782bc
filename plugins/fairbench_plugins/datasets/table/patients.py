"""Finds rows that belong to one patient, so that no fold is tested on someone it was trained on."""

import re
import shlex
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench.files import as_category, name_words, parse_numbers

PATIENT_NAME = re.compile(
    r"(unique)?(patient|pat|pt|subject|subj|usubj|person|participant|member)(id|key|no|nbr|num(ber)?)"
    r"|(patient)?mrn|patient|empi|nhs(no|number)|uniquepid"
)
TRAIT_WORDS = {
    "sex": {"sex", "gender", "male", "female"},
    "age": {"age"},
    "race": {"race", "ethnicity"},
}
# Fewer values than this make a code, such as a ward's.
FEWEST_PATIENTS = 20
# A trait hardly changes if rows that share a value differ in it this much less often than any two rows.
STEADY = 0.25
# The differences that chance must predict: of a trait for it to count, and of them all for a verdict.
FEWEST_OF_A_TRAIT, FEWEST_DIFFERENCES = 10, 30
FEWEST_COPIES = 10


def refuse_unused_patient_id(
    table: pd.DataFrame, patients: np.ndarray, chosen: str, columns: Iterable[str], keep: Collection[str]
) -> bool:
    """Refuse a column that is named like a patient id or, among `columns`, that behaves like one.

    Dropping it is no cure: the patient's rows would still fall on both sides of a fold. Returns whether
    one was let through by `keep`.
    """
    across = f" across values of {chosen!r}" if chosen else ""

    def advice(name: str) -> str:
        return f"Keep each patient in one fold with --set {shlex.quote('dataset.patient=' + name)}"

    # One who names a patient id may hold a second, such as a number that each site starts afresh.
    for name in [] if _names_patient(chosen) else filter(_names_patient, table):
        pairs = pd.DataFrame({"own": table[name].to_numpy(), "patient": patients}).dropna().drop_duplicates()
        if 2 < pairs["own"].nunique() < len(pairs):
            raise UserError(
                f"{name!r} looks like a patient id, and it repeats{across}. {advice(name)}, "
                "or rename it if it is something else."
            )
    traits = _Traits(table, patients)
    found = {name: rank for name in columns if (rank := traits.rank_as_id(name))}
    if refused := [name for name in found if name not in keep]:
        name = min(refused, key=found.__getitem__)
        raise UserError(
            f"{name!r} looks like a patient id: it repeats{across}, and rows that share a value "
            f"nearly always agree in {' and '.join(map(repr, traits.columns.values()))}. "
            f"{advice(name)}. If it is something else, list it in dataset.keep."
        )
    return bool(found)


class _Traits:
    """What stays the same over a patient's rows, and differs among the patients of a ward."""

    def __init__(self, table: pd.DataFrame, patients: np.ndarray) -> None:
        self.table, self.patients = table, pd.factorize(patients)[0]
        words = {name: set(name_words(name)) for name in table}
        self.columns: dict[str, str] = {}
        for trait, usual in TRAIT_WORDS.items():
            named = [name for name in table if words[name] & usual]
            if named and not (trait == "race" and len(self.columns) == 2):
                self.columns[trait] = min(named, key=len)
        self.values = {trait: self._read(trait, name) for trait, name in self.columns.items()}
        # Neighbours in a sorted table are alike, so rows are paired at random.
        self.shuffled = np.random.default_rng(0).permutation(len(table))
        anyone = self.shuffled, np.roll(self.shuffled, 1)
        self.chance = {trait: self._differ(trait, *anyone).mean() for trait in self.values}

    def _read(self, trait: str, name: str) -> np.ndarray:
        """Numbers that are less than 1 apart where two rows agree. Ages agree within half their SD."""
        if trait == "age":
            ages, stray = parse_numbers(self.table, name)
            known = ages[np.isfinite(ages)]
            if len(known) > stray.sum() and known.std() > 0:
                return np.where(np.isfinite(ages), ages, np.nan) / (known.std() / 2)
        codes = as_category(self.table, name).cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)

    def _differ(self, trait: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(self.values[trait][first] - self.values[trait][second]) >= 1

    def rank_as_id(self, name: str) -> tuple[float, int] | None:
        """None unless the column behaves like a patient id. The lowest rank is the likeliest id."""
        if not self.values or name in self.columns.values():
            return None
        codes, distinct = pd.factorize(self.table[name])
        if not FEWEST_PATIENTS <= len(distinct) < len(codes):
            return None
        first, second = self._pairs(codes)
        expected = {
            trait: chance * len(first)
            for trait, chance in self.chance.items()
            if chance * len(first) >= FEWEST_OF_A_TRAIT
        }
        # A birth date fixes age alone, and a birthplace may fix race.
        if not ("sex" in expected or len(expected) > 1) or sum(expected.values()) < FEWEST_DIFFERENCES:
            return None
        worst = max(self._differ(trait, first, second).sum() / expected[trait] for trait in expected)
        if worst > STEADY or self._is_derived(name, codes, expected):
            return None
        return round(worst, 1), len(distinct)

    def _pairs(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of rows that share a value and are not yet known as one patient's."""
        rows = self.shuffled[codes[self.shuffled] >= 0]
        _, once = np.unique(codes[rows] * len(codes) + self.patients[rows], return_index=True)
        rows = rows[np.sort(once)]
        rows = rows[np.argsort(codes[rows], kind="stable")]
        same = codes[rows[:-1]] == codes[rows[1:]]
        return rows[:-1][same], rows[1:][same]

    def _is_derived(self, name: str, codes: np.ndarray, traits: Collection[str]) -> bool:
        """Whether it is worked out from the traits, as a stratum or an estimated filtration rate is."""
        numbers, stray = parse_numbers(self.table, name)
        if not stray.any() and (numbers[np.isfinite(numbers)] % 1 != 0).any():
            return True
        known = pd.DataFrame({trait: self.values[trait] for trait in traits})
        return len(known.assign(code=codes).drop_duplicates()) == len(known.drop_duplicates())


def _names_patient(name: str) -> bool:
    return bool(PATIENT_NAME.fullmatch("".join(filter(str.isalpha, name_words(name)))))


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
    padded = (labels == labels[first]).all() and min(copies, originals) >= FEWEST_COPIES
    return first if padded else rows
