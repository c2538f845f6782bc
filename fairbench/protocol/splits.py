"""Who is trained on and who is tested: by folds, site, time, or the dataset's own parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairbench.contract.records import Cohort
from fairbench.contract.settings import SplitKind
from fairbench.protocol.folds import patient_folds
from fairbench.support.errors import UserError

TRAIN, VALIDATION, TEST, UNUSED = range(4)
GIVEN_ROLES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
VALIDATION_SHARE = 10
LATEST_SHARE = 0.3
# Leaves every training part a patient of each class after one goes to validation.
FEWEST_PER_CLASS = 4
# For each kind of split: the field of `Records` that it reads, what that holds, and `table`'s setting for it.
READS = {
    "site": ("sites", "site", "site"),
    "time": ("times", "time", "time"),
    "given": ("parts", "given part", "split"),
}

Roles = tuple[list[np.ndarray], dict[str, int]]
"""Each fold's role for every example, and the examples that some fold leaves out, by reason."""


@dataclass(frozen=True)
class Fold:
    """Positions of examples."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Split:
    roles: np.ndarray
    """`[folds, examples]` of TRAIN, VALIDATION, TEST and UNUSED. No example is tested twice."""
    left_out: dict[str, int]

    def __len__(self) -> int:
        return len(self.roles)

    def fold(self, number: int) -> Fold:
        return Fold(*(np.flatnonzero(self.roles[number] == role) for role in (TRAIN, VALIDATION, TEST)))


def make_split(name: str, cohort: Cohort, kind: SplitKind, folds: int, seed: int) -> Split:
    """Split the cohort called `name`, or say why it cannot be split this way."""
    patients, labels = pd.factorize(cohort.patients, sort=True)[0], cohort.labels
    if kind == "folds":
        roles, left_out = _by_folds(name, patients, labels, folds, seed)
    else:
        places = _places(name, cohort, kind)
        known = np.flatnonzero(~pd.isna(places))
        if kind == "site":
            among_known, left_out = _by_site(name, patients[known], places[known], folds, seed)
        else:
            among_known, left_out = (_by_time if kind == "time" else _as_given)(
                name, patients[known], places[known]
            )
        roles = [np.full(len(cohort), UNUSED) for _ in among_known]
        for role, found in zip(roles, among_known, strict=True):
            role[known] = found
            _require_both_classes(name, kind, patients[role == TRAIN], labels[role == TRAIN])
        left_out[f"Examples with no {READS[kind][1]}, left out"] = len(cohort) - len(known)
    for number, role in enumerate(roles):
        if not (role == VALIDATION).any():
            rest = np.flatnonzero(role == TRAIN)
            role[rest[_validation_tenth(patients[rest], labels[rest], seed + number + 1)]] = VALIDATION
    return Split(
        np.array(roles, dtype=np.int8), {why: int(count) for why, count in left_out.items() if count}
    )


def _places(name: str, cohort: Cohort, kind: str) -> np.ndarray:
    """Each example's site, time or given part."""
    field, what, setting = READS[kind]
    values = getattr(cohort.records, field)
    if values is None or pd.isna(values[cohort.record]).all():
        raise UserError(
            f"{name} has no {what} for its records, so --split {kind} cannot divide it. Use --split folds "
            f"or, for your own table, name the column with --set dataset.{setting}=COLUMN."
        )
    return values[cohort.record]


def _by_folds(name: str, patients: np.ndarray, labels: np.ndarray, folds: int, seed: int) -> Roles:
    needed = max(folds, FEWEST_PER_CLASS)
    for what, found in _patients_by_class(patients, labels):
        if found < needed:
            fewer = f"use --folds {found}, " if found >= FEWEST_PER_CLASS else ""
            raise UserError(
                f"{name} has too few {what} for {folds} folds: {found} of {patients.max() + 1} "
                f"patients, where {needed} are needed. To go on, {fewer}widen the cohort "
                "(`fairbench describe` lists the dataset's settings) or choose another task."
            )
    dealt = patient_folds(patients, labels, folds, seed)
    return [np.where(dealt == fold, TEST, TRAIN) for fold in range(folds)], {}


def _by_site(name: str, patients: np.ndarray, sites: np.ndarray, folds: int, seed: int) -> Roles:
    count = len(pd.unique(sites))
    if count < 2:
        raise UserError(f"{name} has one site only, and --split site needs two. Use --split folds.")
    folds = min(folds, count)
    # Dealt by size alone: a site's labels must not decide which model tests it.
    dealt = patient_folds(sites, np.zeros(len(sites)), folds, seed)
    roles = [_testing(dealt == fold, patients) for fold in range(folds)]
    shared = np.any([role == UNUSED for role in roles], axis=0).sum()
    return roles, {"Examples left out of training while their patient is tested at another site": shared}


def _by_time(name: str, patients: np.ndarray, times: np.ndarray) -> Roles:
    first: Any = pd.Series(times).groupby(patients).min()
    moments, starting = np.unique(first.to_numpy(), return_counts=True)
    if len(moments) < 2:
        raise UserError(f"All patients of {name} begin at one time, so none is later. Use another --split.")
    # Patients who begin at one moment stay together, so the cut is the one that comes nearest the share.
    later = 1 - starting.cumsum()[:-1] / len(first)
    cut = moments[1 + np.abs(later - LATEST_SHARE).argmin()]
    role = np.where(first[patients].to_numpy() >= cut, TEST, np.where(times >= cut, UNUSED, TRAIN))
    return [role], {"Examples of training patients dated after the cut, left out": np.sum(role == UNUSED)}


def _as_given(name: str, patients: np.ndarray, parts: np.ndarray) -> Roles:
    if unknown := set(parts) - GIVEN_ROLES.keys():
        raise UserError(f"{name} has the part {min(unknown)!r}. Name each {', '.join(GIVEN_ROLES)}.")
    role = pd.Series(parts).map(GIVEN_ROLES).to_numpy(np.int64, copy=True)
    if not (role == TEST).any():
        raise UserError(f"{name} has no example in its test part. Use --split folds.")
    if divided := int((pd.Series(role).groupby(patients).nunique() > 1).sum()):
        raise UserError(
            f"The given split of {name} has the same patients in two of its parts ({divided:,} of them), "
            "which would inflate the scores. Keep each patient's rows in one part, or use --split folds."
        )
    return [role], {}


def _testing(tested: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """The roles when these examples are tested, and so their patients' other examples cannot be used."""
    return np.where(tested, TEST, np.where(np.isin(patients, patients[tested]), UNUSED, TRAIN))


def _validation_tenth(patients: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    tenth = patient_folds(patients, labels, VALIDATION_SHARE, seed)
    # In a small cohort not every tenth holds every class.
    return tenth == max(range(VALIDATION_SHARE), key=lambda part: len(np.unique(labels[tenth == part])))


def _require_both_classes(name: str, kind: str, patients: np.ndarray, labels: np.ndarray) -> None:
    for what, found in _patients_by_class(patients, labels):
        if found < FEWEST_PER_CLASS:
            raise UserError(
                f"Under --split {kind}, {name} has too few {what} to train on: {found} patients, where "
                f"{FEWEST_PER_CLASS} are needed. Widen the cohort or use --split folds."
            )


def _patients_by_class(patients: np.ndarray, labels: np.ndarray) -> Iterator[tuple[str, int]]:
    yield "positives", len(pd.unique(patients[labels == 1]))
    yield "negatives", len(pd.unique(patients[labels != 1]))
