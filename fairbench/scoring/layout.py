"""Patients, folds and groups as whole numbers that do not depend on the order of the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from fairbench.contract.attributes import JOINER, intersection_parts
from fairbench.contract.records import MISSING_GROUP
from fairbench.support.errors import UserError

MOST_GROUPS = 1000
MOST_SITES = 200
OTHER_SITES = "(other sites)"
MOST_STRATA_WITHOUT_HASHING = 2**16


@dataclass(frozen=True)
class Attribute:
    name: str
    codes: np.ndarray
    groups: list[str]

    def __post_init__(self) -> None:
        if len(self.groups) > MOST_GROUPS:
            raise UserError(
                f"The attribute {self.name!r} has {len(self.groups):,} groups, and the limit is "
                f"{MOST_GROUPS:,}. Merge them into bands or broader classes."
            )


class Grouping:
    """Attributes whose groups are numbered in one run. A stratum is a combination of one group from each."""

    def __init__(self, attributes: Sequence[Attribute], rows: int) -> None:
        self.attributes = attributes
        self.stratum, example = _combinations(attributes, rows)
        self.strata = len(example)
        self.names = [(attribute.name, group) for attribute in attributes for group in attribute.groups]
        ends = np.cumsum([len(attribute.groups) for attribute in attributes])
        self.spans = {
            attribute.name: np.arange(end - len(attribute.groups), end)
            for attribute, end in zip(attributes, ends, strict=True)
        }
        groups = np.array([self.spans[a.name][a.codes[example]] for a in attributes], dtype=np.int64)
        strata = np.tile(np.arange(self.strata), len(attributes))
        self.membership = sparse.csc_array(
            (np.ones(len(strata)), (groups.ravel(), strata)), shape=(len(self.names), self.strata)
        )

    def by_group(self, by_stratum: np.ndarray) -> np.ndarray:
        """Sum `[strata, ...]` into `[groups, ...]`."""
        summed = self.membership @ by_stratum.reshape(self.strata, -1)
        return summed.reshape(len(self.names), *by_stratum.shape[1:])


class Layout:
    def __init__(
        self, attributes: pd.DataFrame, patients: np.ndarray, folds: np.ndarray | None, repeats: int
    ) -> None:
        self.rows, self.repeats = len(patients), repeats
        self._patient_ids = patients
        self.fold = np.zeros(self.rows, np.int64) if folds is None else pd.factorize(folds, sort=True)[0]
        self.folds = int(self.fold.max()) + 1
        self.attributes = {str(name): _attribute(str(name), column) for name, column in attributes.items()}
        self.grouping = Grouping(list(self.attributes.values()), self.rows)

    @cached_property
    def patient(self) -> np.ndarray:
        ids = self._patient_ids
        if ids.dtype.kind in "iu" and (ids[1:] > ids[:-1]).all():
            return np.arange(self.rows)
        return pd.factorize(ids, sort=True, use_na_sentinel=False)[0]

    @cached_property
    def rows_of_patient(self) -> np.ndarray:
        return np.bincount(self.patient)

    @cached_property
    def most_rows_of_patient(self) -> int:
        return int(self.rows_of_patient.max())

    def intersection(self, name: str) -> Grouping:
        """The groups of a name such as `race*gender`."""
        parts = [self.attributes[part] for part in intersection_parts(name, self.attributes)]
        codes, example = _combinations(parts, self.rows)
        groups = [JOINER.join(part.groups[part.codes[row]] for part in parts) for row in example]
        return Grouping([Attribute(name, codes, groups)], self.rows)

    def by_site(self, sites: np.ndarray) -> Grouping:
        """The largest sites, and the rest as one."""
        names = pd.Series(sites)
        largest = names.value_counts().sort_index().nlargest(MOST_SITES).index
        return Grouping([_attribute("site", names.where(names.isin(largest), OTHER_SITES))], self.rows)

    def summed_squares(self, values: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
        """For each group, the sum over patients of the square of their rows' total."""
        if self.most_rows_of_patient == 1:
            return np.bincount(codes, values * values, groups)
        totals = sparse.csc_array((values, (codes, self.patient)), shape=(groups, len(self.rows_of_patient)))
        return np.bincount(totals.indices, totals.data**2, groups)


def exactly_summable(values: np.ndarray) -> np.ndarray:
    """Values rounded just enough that their sum is the same in any order."""
    bits = 52 - len(values).bit_length() - np.frexp(np.abs(values).max())[1]
    return np.rint(values * 2.0**bits) / 2.0**bits


def _attribute(name: str, column: pd.Series) -> Attribute:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    texts = [MISSING_GROUP if pd.isna(value) else str(value) for value in values]
    groups = sorted(set(texts), key=reading_order)
    position = {group: code for code, group in enumerate(groups)}
    return Attribute(name, np.array([position[text] for text in texts], np.int32)[codes], groups)


def reading_order(group: str) -> tuple[bool, float, bool, str, str]:
    """Bands by their first number ("<30", "30-39", "100+"), then words, then the missing."""
    band = re.match(r"[<>=\[( ]*(\d+(\.\d+)?)", group)
    return (
        group == MISSING_GROUP,
        float(band[1]) if band else np.inf,
        not group.startswith("<"),
        group.lower(),
        group,
    )


def _combinations(attributes: Sequence[Attribute], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the combinations of groups that occur. Also returns one row that has each."""
    codes, size = np.zeros(rows, np.int64), 1
    for attribute in attributes:
        codes *= len(attribute.groups)
        codes += attribute.codes
        size *= len(attribute.groups)
        if size > MOST_STRATA_WITHOUT_HASHING:
            codes, seen = pd.factorize(codes, sort=True)
            size = len(seen)
    example = np.full(size, -1)
    example[codes] = np.arange(rows)
    occurs = example >= 0
    return (np.cumsum(occurs) - 1)[codes], example[occurs]
