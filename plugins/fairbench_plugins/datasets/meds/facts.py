"""What is known of a subject at each prediction time: sex, age, other groups and the hospital."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairbench import UserError
from fairbench.files import as_attribute, parse_numbers
from fairbench_plugins.datasets.meds.timeline import ALWAYS, MICROSECONDS_PER_HOUR, Past, Timeline

BIRTH, DEATH = "MEDS_BIRTH", "MEDS_DEATH"
# MEDS has no code for sex. Converters write GENDER//F or SEX//F, or OMOP's concept.
SEX = "GENDER|SEX"
SEXES = {
    **dict.fromkeys(("f", "female", "vrouw", "8532"), "Female"),
    **dict.fromkeys(("m", "male", "man", "8507"), "Male"),
}
# Converters write this for a blank part of a code.
BLANK = "UNK"
HOURS_PER_YEAR = 24 * 365.25
# These never become counts or notes, so that the other inputs carry no demographics and no date of death.
PERSONAL = f"{BIRTH}|{DEATH}|{SEX}|AGE|RACE|ETHNICITY|INSURANCE|LANGUAGE|MARITAL_STATUS|RELIGION"


def under(prefixes: str) -> str:
    """The pattern of codes that are one of these prefixes, alone or before slashes."""
    return f"(?:{prefixes})(?:/+|$)"


class Latest:
    """The latest value of a column, or of the codes under a prefix, at each prediction."""

    def __init__(self, *, column: str = "", prefixes: str = "") -> None:
        self.column, self.prefixes = column, prefixes
        self._found: list[pd.DataFrame] = []

    @classmethod
    def named(cls, source: str, columns: Collection[str]) -> "Latest":
        """The column of this name if there is one, and otherwise the codes that start with it."""
        for column in sorted(columns):
            if column.casefold() == source.casefold():
                return cls(column=column)
        return cls(prefixes=re.escape(source.rstrip("/")))

    def add(self, past: Past) -> None:
        if self.column:
            cells = pc.utf8_trim_whitespace(past.events[self.column].cast(pa.large_string()))
            rows = np.flatnonzero(pc.not_equal(cells, "").fill_null(False))
            values = pd.Series(cells.take(rows), dtype="string")
        else:
            rows = np.flatnonzero(past.matching(under(self.prefixes)))
            values = self._coded(past.events.take(rows))
        if len(rows):
            found = pd.DataFrame({"first": past.first[rows], "time": past.time[rows], "value": values})
            self._found.append(_last_of_each(found))

    def at(self, timeline: Timeline) -> pd.DataFrame:
        """The `time` and `value` for each prediction, missing where there is none yet."""
        nothing = pd.DataFrame({"first": [], "time": [], "value": []})
        found = _last_of_each(pd.concat(self._found or [nothing])).set_index("first")
        found = found.astype({"time": "Int64", "value": "string"}).reindex(range(len(timeline)))
        return found.groupby(timeline.subject).ffill().reset_index(drop=True)

    def _coded(self, events: pa.Table) -> pd.Series:
        """What follows the prefix, or for a bare code its text or number."""
        rest = pc.replace_substring_regex(events["code"], f"(?i)^{under(self.prefixes)}", "")
        own = pc.coalesce(events["text_value"].cast(pa.string()), events["numeric_value"].cast(pa.string()))
        return pd.Series(pc.if_else(pc.equal(rest, ""), own.fill_null(BLANK), rest), dtype="string")


def _last_of_each(found: pd.DataFrame) -> pd.DataFrame:
    # Ties go by value, so that the order of rows never matters.
    return found.sort_values(["first", "time", "value"]).drop_duplicates("first", keep="last")


class Person:
    """Gathers sex, age and the attributes that the user named."""

    def __init__(self, attributes: Iterable[str], columns: Collection[str]) -> None:
        self.sources: dict[str, str] = {}
        for item in attributes:
            name, _, source = (part.strip() for part in item.partition("="))
            self.sources[name.lower().rstrip("/")] = source or name
        if "" in self.sources:
            raise UserError("Write dataset.attributes as NAME or NAME=SOURCE, such as race,payer=INSURANCE.")
        named = {name: Latest.named(source, columns) for name, source in self.sources.items()}
        # A list such as race,sex,age asks for the usual sex and age, unless there are columns of that name.
        for name in ("sex", "age"):
            if self.sources.get(name, "").lower() == name and not named[name].column:
                del named[name]
        usual = {} if named.keys() & {"sex", "gender"} else {"sex": Latest(prefixes=SEX)}
        self.facts = named | usual
        self.birth = Latest(prefixes=BIRTH)

    @property
    def columns(self) -> list[str]:
        return ["numeric_value", "text_value", *filter(None, (fact.column for fact in self.facts.values()))]

    @property
    def codes(self) -> str:
        """The pattern of codes that describe the person."""
        return under("|".join(filter(None, [PERSONAL, *(fact.prefixes for fact in self.facts.values())])))

    def add(self, past: Past) -> None:
        for fact in (self.birth, *self.facts.values()):
            fact.add(past)

    def at(self, timeline: Timeline) -> pd.DataFrame:
        """A row for each prediction: categories, and `age` in years."""
        values = {name: fact.at(timeline)["value"] for name, fact in self.facts.items()}
        found = pd.DataFrame({name: text.mask(text == BLANK) for name, text in values.items()})
        for name in found.columns.intersection(["sex", "gender"]):
            found[name] = found[name].str.lower().map(SEXES).astype("string").fillna(found[name])
        found["age"] = _stated_ages(found) if "age" in found else self._ages(timeline)
        found = found.dropna(axis="columns", how="all")
        for name in self.sources.keys() - set(found):
            raise UserError(
                f"The attribute {name!r} is empty: up to the prediction times, no column or code prefix "
                f"{self.sources[name]!r} has a value. Check its spelling, or leave it out."
            )
        if found.empty:
            raise UserError(
                f"The subjects have no {BIRTH}, GENDER or SEX event, so there are no groups to compare. "
                "Name a column or code prefix with --set dataset.attributes=NAME."
            )
        found.attrs["source"] = "The MEDS events"
        for name in found.columns.drop("age", errors="ignore"):
            found[name] = as_attribute(found, name).astype("string")
        return found

    def _ages(self, timeline: Timeline) -> np.ndarray:
        born = self.birth.at(timeline)["time"].to_numpy(dtype=np.int64, na_value=ALWAYS)
        years = (timeline.times - born) / MICROSECONDS_PER_HOUR / HOURS_PER_YEAR
        return np.where(born == ALWAYS, np.nan, years)


def _stated_ages(found: pd.DataFrame) -> np.ndarray:
    years, stray = parse_numbers(found, "age")
    if stray.any():
        raise UserError("The attribute 'age' must be in years. Give bands another name: band=AGE_GROUP.")
    return years
