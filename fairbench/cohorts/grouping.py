"""Applies `age_bands` and `groups` to the scored attributes. Model inputs are left as they are."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from fairbench.cohorts.settings import Grouping
from fairbench.contract.records import MISSING_GROUP, Cohort, Records, as_groups
from fairbench.files import age_bands
from fairbench.support.errors import UserError, unknown_name

THE_REST = "*"


def regroup(attributes: pd.DataFrame, ages: pd.DataFrame, grouping: Grouping, where: str) -> pd.DataFrame:
    """Band the ages afresh, and then rename groups. `ages` has years under the attributes' names."""
    shaped = attributes.copy()
    if grouping.age_bands:
        if not ages.notna().any(axis=None):
            raise UserError(
                f"Age bands need ages in years, and {where} has none. Name a column of ages among the "
                "attributes or, if they are already in bands, merge those with `groups`."
            )
        for name, years in ages.items():
            shaped[name] = age_bands(years, edges=grouping.age_bands).array
    shaped = as_groups(shaped)
    for given, renames in grouping.groups.items():
        name = _find(given, shaped.columns, f"attribute of {where}")
        shaped[name] = shaped[name].map(_new_names(shaped[name].unique(), renames, f"group of {name}"))
    return shaped


def regroup_cohorts(cohorts: Mapping[str, Cohort], grouping: Grouping, where: str) -> dict[str, Cohort]:
    """Regroup a dataset's tasks together, since a group that is named may occur in only one of them."""
    attributes = pd.concat({task: cohort.records.attributes for task, cohort in cohorts.items()})
    ages = pd.concat([_ages(cohort.records) for cohort in cohorts.values()])
    shaped = regroup(attributes, ages, grouping, where)
    regrouped = {}
    for task, cohort in cohorts.items():
        own = [*cohort.records.attributes, *(_ages(cohort.records) if grouping.age_bands else ())]
        groups = shaped.loc[attributes.index.get_level_values(0) == task, list(dict.fromkeys(own))]
        regrouped[task] = replace(cohort, records=replace(cohort.records, attributes=groups))
    return regrouped


def _ages(records: Records) -> pd.DataFrame:
    if records.ages is not None:
        return records.ages
    return records.demographics.filter(["age"]).select_dtypes("number")


def _new_names(groups: Collection[str], renames: Mapping[str, str], what: str) -> dict[str, str]:
    names = {group: renames.get(THE_REST, group) for group in groups if group != MISSING_GROUP}
    names[MISSING_GROUP] = MISSING_GROUP
    for old, new in renames.items():
        if old != THE_REST:
            names[_find(old, sorted(groups), what)] = new
    # A new name "other" joins a group "Other" that stays.
    staying = {old.casefold(): old for old, new in names.items() if old == new}
    return {old: new if old == new else staying.get(new.casefold(), new) for old, new in names.items()}


def _find(name: str, known: Collection[str], what: str) -> str:
    matches = [other for other in known if other.casefold() == name.casefold()]
    if not matches:
        raise unknown_name(what, name, known)
    return name if name in matches else matches[0]
